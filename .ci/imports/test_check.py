import tempfile
import unittest
from pathlib import Path

from check import faults


def faults_of(files, order=(".", "high", "low")):
    with tempfile.TemporaryDirectory() as folder:
        for name, code in {"lib.rs": "", "high/mod.rs": "", "low/mod.rs": "", **files}.items():
            path = Path(folder, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(code)
        return faults(Path(folder), list(order))


UPWARD = ["low/mod.rs imports high/mod.rs, but `high` is above `low`"]


class Check(unittest.TestCase):
    def test_an_import_from_below_is_fine(self):
        self.assertEqual(faults_of({"high/mod.rs": "use crate::low::Low;"}), [])

    def test_an_import_from_above_is_found_however_it_is_written(self):
        for code in [
            "use crate::high::High;",
            "use super::{high::{self, High as H}};",
            "fn f(_: crate::high::High) {}",
        ]:
            self.assertEqual(faults_of({"low/mod.rs": code}), UPWARD, code)

    def test_a_re_export_hides_nothing(self):
        files = {"lib.rs": "pub use self::high::High;", "low/mod.rs": "use crate::High;"}
        self.assertEqual(faults_of(files), UPWARD)

    def test_a_comment_or_a_string_imports_nothing(self):
        code = (
            '/// [`High`](crate::high::High)\nconst A: (char, &str) = (\'"\', "crate::high::High");'
        )
        self.assertEqual(faults_of({"low/mod.rs": code}), [])

    def test_a_circle_through_a_parent_is_found(self):
        files = {"low/mod.rs": "mod part; fn f() { part::g() }", "low/part.rs": "use super::f;"}
        self.assertEqual(
            faults_of(files), ["a circle of imports: low/mod.rs -> low/part.rs -> low/mod.rs"]
        )

    def test_a_new_folder_needs_a_place(self):
        self.assertEqual(
            faults_of({"new/mod.rs": ""}),
            ["new/mod.rs is in a folder that has no place in folders.toml"],
        )
