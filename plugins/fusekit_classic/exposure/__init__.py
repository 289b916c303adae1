"""Methods for multi-exposure fusion."""

from fusekit.fuser import Fuser
from fusekit_classic.exposure.dsift_ef import DsiftEf
from fusekit_classic.exposure.fmmef import Fmmef
from fusekit_classic.exposure.mefaw import Mefaw
from fusekit_classic.exposure.mefopt import Mefopt
from fusekit_classic.exposure.mertens import Mertens
from fusekit_classic.exposure.pwa import Pwa
from fusekit_classic.exposure.spd_mef import SpdMef

METHODS: list[type[Fuser]] = [DsiftEf, Fmmef, Mefaw, Mefopt, Mertens, Pwa, SpdMef]
