"""Commands for the PostgreSQL and RabbitMQ that scripts/servers has started."""
import subprocess
from contextlib import closing
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psycopg2

SERVERS = Path(__file__).resolve().parents[2] / "scripts" / "servers"

Row = tuple[Any, ...]


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def rabbitmqctl(*arguments: str) -> str:
    return output_of(SERVERS, "rabbitmqctl", "--silent", *arguments)


def url_of_database(server_url: str, name: str) -> str:
    return urlsplit(server_url)._replace(path=name).geturl()


def connect(url: str) -> Any:
    connection = psycopg2.connect(url, options="-c TimeZone=UTC -c DateStyle=ISO,MDY")
    connection.autocommit = True
    return connection


def run_sql(url: str, *statements: str) -> list[Row]:
    """Run the statements on a connection of their own, and return the rows of them all."""
    rows = []
    with closing(connect(url)) as connection:
        cursor = connection.cursor()
        for statement in statements:
            cursor.execute(statement)
            rows += cursor.fetchall() if cursor.description else []
    return rows
