import fusekit
from fusekit_datasets.demo import ExposureDemo
from guides import follow
from scenes import save


def test_every_command_gives_what_the_guide_says(tmp_path):
    for scene in ExposureDemo().scenes()[1:]:
        save(tmp_path / f"rival/{scene.name}.png", scene.truth[:-8, :-8])

    follow("guides/benchmark.md", tmp_path)

    assert list(fusekit.Results.load(tmp_path / "runs/mine").summary) == ["mean", "mertens", "Ours"]
    table = (tmp_path / "results/table.md").read_text("utf-8")
    rows = [line.split(" | ")[0] for line in table.splitlines() if line.startswith("| ")]
    assert rows[2:] == ["| Mertens", "| Rival", "| Ours"]
    assert "on the area that all results cover" in table
    assert "(1 of 5 scenes)" in table
    assert (tmp_path / "results/figure.pdf").exists()
