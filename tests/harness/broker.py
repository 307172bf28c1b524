import os
import secrets
from collections import namedtuple
from urllib.parse import urlsplit

import pika

from .servers import rabbitmqctl
from .waiting import wait_until

Message = namedtuple("Message", "properties body")


def create_vhost(server_url):
    """Return the URL of a new virtual host."""
    name = f"test_{os.getpid()}_{secrets.token_hex(2)}"
    rabbitmqctl("add_vhost", name)
    rabbitmqctl("set_permissions", "--vhost", name, urlsplit(server_url).username, ".*", ".*", ".*")
    return f"{server_url}/{name}"


class Broker:
    """A virtual host that one test has to itself."""

    def __init__(self, url):
        self.url = url
        self.vhost = urlsplit(url).path[1:]
        self.queues = set()
        self.connect()

    def connect(self):
        # Nothing would answer heartbeats while a test waits for a program.
        self.connection = pika.BlockingConnection(pika.URLParameters(f"{self.url}?heartbeat=0"))
        self.channel = self.connection.channel()
        self.channel.confirm_delivery()

    def delete_after_test(self, queue):
        self.queues |= {queue, f"{queue}.error"}

    def close(self):
        channel = self.connection.channel()
        for queue in self.queues:
            channel.queue_delete(queue)
        self.connection.close()

    def _describe(self, queue):
        try:
            with self.connection.channel() as channel:
                return channel.queue_declare(queue, passive=True).method
        except pika.exceptions.ChannelClosedByBroker:
            return None

    def exists(self, queue):
        return self._describe(queue) is not None

    def depth(self, queue="import.product"):
        return self._describe(queue).message_count

    def await_depth(self, depth, queue="import.product"):
        wait_until(lambda: (found := self._describe(queue)) and found.message_count == depth,
                   f"{depth} messages in {queue}")

    def await_consumers(self, count, queue="import.product"):
        wait_until(lambda: (found := self._describe(queue)) and found.consumer_count == count,
                   f"{count} consumers of {queue}")

    def assert_drained(self, queue="import.product"):
        """Once the consumers have left, nothing has come back and nothing was dead-lettered."""
        self.await_consumers(0, queue)
        assert (self.depth(queue), self.depth(f"{queue}.error")) == (0, 0)

    def take_all(self, queue="import.product"):
        messages = []
        while (delivery := self.channel.basic_get(queue, auto_ack=True))[0]:
            messages.append(Message(*delivery[1:]))
        return messages

    def publish(self, *messages, queue="import.product"):
        for message in messages:
            self.channel.basic_publish("", queue, message.body, message.properties, mandatory=True)
