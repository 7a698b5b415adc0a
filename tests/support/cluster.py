"""Gateways that share one database."""

from tests.support.cli import Cli


def start_nodes(new_gateway, url, count, **env):
    nodes = [new_gateway(env={"DUME_DATABASE_URL": url, **env}).launch() for _ in range(count)]
    return [node.wait_until_ready() for node in nodes]


def cli_of(node):
    return Cli(node.home, DUME_DATABASE_URL=node.env["DUME_DATABASE_URL"])
