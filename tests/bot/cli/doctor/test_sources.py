"""What the doctor says of sources."""

from tests.support.harness import make_database
from tests.support.servers import server_url


async def test_each_broken_source_is_reported_beside_the_sound_one(
    doctor, shop_url, dead_port, tmp_path
):
    (tmp_path / "broken.yaml").write_text("tables: [")
    report = await doctor(f"""
        [sources.down]
        url = "mysql://reader:hunter22@127.0.0.1:{dead_port}/shop"
        [sources.graph]
        url = "bolt://neo4j:hunter22@127.0.0.1:{dead_port}"
        [sources.nameless]
        url = "mysql://reader:hunter22@127.0.0.1:{dead_port}"
        [sources.gone]
        url = "sqlite:///gone.sqlite"
        [sources.miswritten]
        url = "{shop_url}"
        context = "broken.yaml"
        [sources.empty]
        url = "{make_database(tmp_path / "empty.sqlite", "VACUUM")}"
        [channels."slack:C1"]
        sources = ["shpo"]
    """)
    assert report.status == 1
    assert "hunter22" not in report.text
    assert "names the source shpo" in report.under("Settings")[0]
    for name, cause in {
        "down": "cannot be reached",
        "graph": "cannot be reached",
        "nameless": "names no database",
        "gone": "The source gone",
    }.items():
        [line] = report.under(f"Source {name}")
        assert line.startswith("failed")
        assert cause in line
    failure, reached, _ = report.under("Source miswritten")
    assert failure.startswith("failed")
    assert "broken.yaml" in failure
    assert reached == "ok It answers, with 2 tables."
    assert "shows nothing to ask about" in report.under("Source empty")[0]
    assert not (tmp_path / "gone.sqlite").exists()


async def test_names_that_no_longer_exist(doctor, shop_url, tmp_path):
    (tmp_path / "shop.yaml").write_text(
        "tables: {refund: {description: Back.}, customer: {columns: {town: {description: Home.}}}}"
    )
    report = await doctor(f"""
        [sources.shop]
        url = "{shop_url}"
        context = "shop.yaml"
        [channels."slack:C1"]
        hidden = ["shop.customer.e_mail"]
    """)
    _, stale, closed, _ = report.under("Source shop")
    assert stale.startswith("warning")
    assert "names what does not exist: refund, customer.town." in stale
    assert closed.startswith("failed An access rule names shop.customer.e_mail")


async def test_a_folder_for_http_that_is_missing(doctor):
    report = await doctor('[http]\nfolder = "papers"')
    assert report.under("Settings")[0].startswith("failed http.folder")


async def test_neo4j_community_is_said_to_have_no_roles(doctor):
    report = await doctor(f'[sources.graph]\nurl = "{server_url("neo4j")}"')
    assert report.status == 0
    assert report.under("Source graph")[-1].startswith(
        "warning The account can write: Neo4j Community has no roles"
    )
