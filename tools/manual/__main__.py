import matplotlib

from everlearn.report import panels

from .pages import PAGES, PLACE, filled
from .records import ROOT, Records

# Text stays text, and an unchanged plot gives an unchanged file.
matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "everlearn"})

for page in PAGES:
    page.write_text(text := filled(page), "utf-8")
    for study in (name for kind, name in PLACE.findall(text) if kind == "plot"):
        figure = panels.draw(Records().panels(study))
        figure.savefig(ROOT / f"docs/plots/{study}.svg", metadata={"Date": None})
