"""Brokers agree on the reply code for an absent queue, but not on the words."""
from types import SimpleNamespace

from harness import relay
from harness.feedd import counts, priced


def test_absent_queue_is_created_whatever_the_broker_calls_it(relays, feedd, product, monkeypatch):
    reworded = []

    def reword(data):
        reworded.append(b"no queue" in data)
        return data.replace(b"no queue", b"unknown:")

    class RewordingLink(relay.Link):
        def _pump(self, source, sink):
            answers = SimpleNamespace(recv=lambda size: reword(source.recv(size)))
            super()._pump(answers if source is self.server else source, sink)

    monkeypatch.setattr(relay, "Link", RewordingLink)
    feedd.configure(top={"broker": relays["broker"].url}, queue="import.reworded")
    assert counts(feedd.load(priced(2))) == {"inserted": 2}
    assert any(reworded)
