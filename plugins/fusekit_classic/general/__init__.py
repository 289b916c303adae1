"""Methods that suit several tasks."""

from fusekit.fuser import Fuser
from fusekit_classic.general.dwt import Dwt
from fusekit_classic.general.gff import Gff
from fusekit_classic.general.laplacian import Laplacian
from fusekit_classic.general.maximum import Maximum
from fusekit_classic.general.mean import Mean

METHODS: list[type[Fuser]] = [Dwt, Gff, Laplacian, Maximum, Mean]
