"""``python -m fusekit``, which is also how ``torchrun -m`` starts a training."""

from fusekit.cli import main

if __name__ == "__main__":
    main(prog_name="fusekit")
