"""Write the signatures by which the trainer knows a data set's scenes.

python scripts/sign_datasets.py mefb lytro    # with no names, every installed data set
"""

import sys

from fusekit.nn.training.benchmarks import signature, signature_file, thumbnails_of
from fusekit.plugin_host.registry import installed


def main() -> None:
    datasets = installed().datasets
    for dataset in map(datasets.find, sys.argv[1:] or datasets):
        thumbnails = (each for scene in dataset.scenes() for each in thumbnails_of(scene) if each)
        lines = [f"{signature(each).tobytes().hex()}\n" for each in thumbnails]
        (file := signature_file(dataset)).parent.mkdir(exist_ok=True)
        file.write_text("".join(lines))
        print(f"{dataset.name}: {len(lines)} pictures")


if __name__ == "__main__":
    main()
