"""Methods for multi-focus fusion."""

from fusekit.fuser import Fuser
from fusekit_classic.focus.bf import Bf
from fusekit_classic.focus.brw import Brw
from fusekit_classic.focus.cbf import Cbf
from fusekit_classic.focus.csr import Csr
from fusekit_classic.focus.dsift import Dsift
from fusekit_classic.focus.gfdf import Gfdf
from fusekit_classic.focus.mst_sr import MstSr
from fusekit_classic.focus.mwgf import Mwgf

METHODS: list[type[Fuser]] = [Bf, Brw, Cbf, Csr, Dsift, Gfdf, MstSr, Mwgf]
