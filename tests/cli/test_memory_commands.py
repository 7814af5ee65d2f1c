from tests.cli_kit import mesh, mesh_json
from tests.curation_kit import notes_in, write_memory


def test_diff_counts_copies_and_ignores_order(folder):
    write_memory(folder / "a.jsonl", Kiln=["Hot.", "Hot.", "Old."], Shed=["Dry."])
    write_memory(folder / "b.jsonl", Shed=["Dry.", "Old."], Kiln=["Hot."])
    found = mesh_json("memory", "diff", "a.jsonl", "b.jsonl")
    assert found["shared"] == 2
    assert [(each["subject"], each["text"]) for each in found["onlyInA"]] == [
        ("Kiln", "Hot."),
        ("Kiln", "Old."),
    ]
    assert "+ Shed: Old." in mesh("memory", "diff", "a.jsonl", "b.jsonl").stdout


def test_a_memory_goes_to_neo4j_and_back_and_overwrites_nothing(folder, neo4j, monkeypatch):
    for name, value in neo4j.env.items():
        monkeypatch.setenv(name, value)
    first = write_memory(folder / "a.jsonl", Kiln=["Hot.", "Old."], Shed=["Dry."])
    assert mesh_json("memory", "copy", first, neo4j.uri)["statements"] == 3
    assert mesh_json("memory", "diff", first, neo4j.uri) == {
        "shared": 3,
        "onlyInA": [],
        "onlyInB": [],
    }
    mesh_json("memory", "copy", neo4j.uri, "b.jsonl")
    assert notes_in(folder / "b.jsonl") == notes_in(first)
    assert mesh("memory", "copy", neo4j.uri, first).exit_code == 2
