//! Reads and edits an output as a person would.

use std::time::{Duration, SystemTime};

use crate::support::*;

/// A CSV file's header and rows.
#[derive(Debug, Clone, PartialEq)]
pub struct Sheet {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Sheet {
    pub fn read(desk: &Desk, name: &str) -> Self {
        let mut reader = csv::Reader::from_path(desk.path(name)).unwrap();
        let header = reader.headers().unwrap().iter().map(String::from).collect();
        let rows = reader.records().map(|row| row.unwrap().iter().map(String::from).collect()).collect();
        Self { header, rows }
    }

    #[track_caller]
    fn index(&self, column: &str) -> usize {
        self.header.iter().position(|name| name == column).unwrap_or_else(|| panic!("no `{column}` in {self:?}"))
    }

    #[track_caller]
    pub fn column(&self, name: &str) -> Vec<&str> {
        let column = self.index(name);
        self.rows.iter().map(|row| row[column].as_str()).collect()
    }

    /// Rows count from 1. A column that is missing is added.
    pub fn with(mut self, row: usize, column: &str, text: &str) -> Self {
        if !self.header.iter().any(|name| name == column) {
            self.header.push(column.into());
            self.rows.iter_mut().for_each(|row| row.push(String::new()));
        }
        let column = self.index(column);
        self.rows[row - 1][column] = text.into();
        self
    }

    pub fn reversed(mut self) -> Self {
        self.rows.reverse();
        self
    }

    pub fn save(&self, desk: &Desk, name: &str) {
        let mut writer = csv::Writer::from_path(desk.path(name)).unwrap();
        [&self.header].into_iter().chain(&self.rows).for_each(|row| writer.write_record(row).unwrap());
    }
}

/// Writes an input that was saved a while ago, so that an update need not wait for it to come to rest.
pub fn put(desk: &Desk, name: &str, text: &str) {
    std::fs::create_dir_all(desk.path(name).parent().unwrap()).unwrap();
    std::fs::write(desk.path(name), text).unwrap();
    let file = std::fs::File::options().write(true).open(desk.path(name)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
}

/// Has LibreOffice save a file in another format, in the folder `saved`.
pub fn save_with_libreoffice(desk: &Desk, name: &str, format: &str) {
    let mut office = desk.program("soffice");
    office.env("HOME", desk.path("")).args(["--headless", "--convert-to", format, "--outdir", "saved", name]);
    assert!(office.output().expect("LibreOffice is installed").status.success());
}

pub const CSV_AS_SHOWN: &str = "csv:Text - txt - csv (StarCalc):44,34,76,1,,0,false,true,true";

pub fn python(desk: &Desk, script: &str) -> String {
    let python = std::env::var("SWARM_TEST_PYTHON").expect("`.ci/peers env` names a Python with openpyxl");
    Running::start(desk.program(&python).args(["-c", script]), "").wait().ok()
}
