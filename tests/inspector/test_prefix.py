"""Dume under /dume/, behind a real nginx with config/nginx-prefix.conf."""

from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from tests.support import chat
from tests.support.gateway import free_port
from tests.support.nginx import NGINX, running_nginx

CONFIG = Path(__file__).parent.parent.parent / "config/nginx-prefix.conf"
pytestmark = [pytest.mark.capped, pytest.mark.skipif(not NGINX, reason="nginx is not installed")]


@pytest.fixture(scope="module")
def site(shared_gateway, tmp_path_factory):
    port = free_port()
    locations = CONFIG.read_text().replace(":8095", f":{shared_gateway.port}")
    server = f"listen 127.0.0.1:{port}; location / {{ return 404; }}\n{locations}"
    text = f"error_log stderr; events {{}}\nhttp {{ access_log off; server {{ {server} }} }}"
    with running_nginx(tmp_path_factory.mktemp("site"), text, port) as http:
        yield http


def test_the_inspector_reads_writes_and_listens(site, page, gateway, upstream):
    entity = gateway.entity("/home/ana//shop")
    name = quote(entity.name, safe="")
    page.goto(f"{site.base_url}/dume#registers/{name}")
    expect(page.locator("#live")).to_have_text("live")
    expect(page.locator("main")).to_contain_text(f"{site.base_url}/dume/e/{name}/v1")
    site.post(f"/dume/e/{name}{chat.PATH}", json=chat.body("dume: set db=pg")).raise_for_status()
    expect(page.locator(".register .value")).to_have_text(["pg"])
    assert entity.state() == {"DB": "pg"}
    page.get_by_role("button", name="Unset", exact=True).click()
    expect(page.locator(".register")).to_have_count(0)


def test_the_api_page_finds_its_document(site):
    page = site.get("/dume/docs")
    assert 'href="openapi.json"' in page.text
    assert "/api/recall" in site.get(page.url.join("openapi.json")).json()["paths"]


@pytest.mark.parametrize(
    ("asked", "reached"),
    [
        ("/", "/inspector/index.html"),
        ("/inspector", "/inspector/index.html"),
        ("/inspector/", "/inspector/index.html"),
        ("/docs/", "/docs"),
        ("/api/stats/?limit=1", "/api/stats?limit=1"),
        ("/e/shop/api/stats/", "/e/shop/api/stats"),
    ],
)
def test_a_redirect_keeps_the_prefix(site, asked, reached):
    response = site.get(f"/dume{asked}", follow_redirects=True).raise_for_status()
    assert response.url.raw_path.decode() == f"/dume{reached}"
