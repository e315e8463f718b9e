import pytest

from feyncalc_nn._files import atomic, check_writable, write_text
from feyncalc_nn.errors import InputError


def test_an_interrupted_write_keeps_the_old_file_and_leaves_no_litter(tmp_path):
    target = tmp_path / "curve.json"
    write_text(target, "old")

    def interrupted():
        with atomic(target) as temporary:
            temporary.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert target.read_text() == "old"
    assert list(tmp_path.iterdir()) == [target]


def test_writing_through_a_link_keeps_the_link(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    write_text(tmp_path / "link", "new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_text() == "new"


@pytest.mark.parametrize(("name", "cause"), [("missing/x.tex", "does not exist"), (".", "folder")])
def test_an_unwritable_path_is_named(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause):
        check_writable(tmp_path / name)


@pytest.mark.parametrize("path", [None, 3, "a\0b"])
def test_what_is_no_path_is_refused(path):
    with pytest.raises(InputError, match="must be a path"):
        check_writable(path)
