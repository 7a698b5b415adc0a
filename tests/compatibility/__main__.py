"""Records the public surface, the sample data of the present formats, or the prompts."""

import argparse

from tests.compatibility import making, prompts, record, samples, surface

parser = argparse.ArgumentParser(prog="scripts/promises", description=__doc__)
parser.add_argument("what", choices=("surface", "data", "prompts"))
parser.add_argument(
    "--unreleased", action="store_true", help="replace a record that no release has shipped"
)
asked = parser.parse_args()
if asked.what == "surface":
    record.save(record.FILE, surface.describe(), unreleased=asked.unreleased)
elif asked.what == "prompts":
    prompts.save()
else:
    making.save(samples.CURRENT, unreleased=asked.unreleased)
