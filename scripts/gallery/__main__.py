"""Draw the manual's pictures, from simulated scenes and scikit-image's photographs.

    python -m scripts.gallery              # all of them
    python -m scripts.gallery alignment    # some

`train.guide_result` is not among them: it needs the weights of the training guide.
"""

import sys

from scripts.gallery import (
    corrections,
    focus_networks,
    infrared,
    layered,
    leaderboards,
    readme,
    refine,
    reports,
    speed,
    transmef,
)

DRAWINGS = {
    "demo": readme.demo,
    "bracket": corrections.bracket,
    "alignment": corrections.alignment,
    "deghosting": corrections.deghosting,
    "refine": refine.halos,
    "layered": layered.spread_and_twigs,
    "transmef": transmef.repairs,
    "focus-networks": focus_networks.focus_maps,
    "infrared": infrared.demo_set,
    "reports": reports.page_table_and_figures,
    "leaderboards": leaderboards.leaderboards,
    "speed": speed.charts,
}

for name in sys.argv[1:] or DRAWINGS:
    DRAWINGS[name]()
