"""Any `.git/config` gives a name that can be shown, and that a login in its URL does not change."""

import os

from dume.projects import paths
from dume.projects.remotes import local_path, origin_url, remote_name

WORDS = ['\n[remote "origin"]\n', "\turl = ", "://", "ext::", "@", ":22/", "[::1]", "%40", "_git/"]
_URLS = [
    "git@github.com-work:ana/shop.git",
    "https://ana:token@dev.azure.com/ana/_git/shop",
    '"ssh://git@[::1]:22/ana/shop" # mine',
    "file:///C:/code/../shop",
    "\\\\\\\\wsl$\\\\Ubuntu\\\\shop",
]


def prepare(_folder):
    return [f'[core]\n[remote "origin"]\n\turl = {url}\n'.encode() for url in _URLS], check


def check(data):
    url = origin_url(os.fsdecode(data))
    name = remote_name(url)
    assert name.isprintable()
    if url.startswith("https://"):
        assert remote_name(url.replace("://", "://ana:p/a:s#s@", 1)) == name
    if (path := local_path(url)) and paths.is_absolute(path):
        assert not {".", ".."} & set(paths.spelt(path).split("/"))
