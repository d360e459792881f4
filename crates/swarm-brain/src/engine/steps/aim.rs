//! Fills the template of a path, an address or a recipient, and keeps track of who chose it.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::brain::{Aim, Slot};
use crate::engine::signal::{At, Transmitter};
use crate::world::{Guard, Located, Trust};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(crate) struct Aimed {
    pub text: String,
    pub trust: Trust,
    /// Whether the brain itself wrote its start, so that as a path it is relative to the brain's folder.
    own: bool,
}

impl Aimed {
    /// As a path for writing.
    pub fn here(self) -> Located {
        Located::new(Path::new(""), &self.text, self.trust)
    }
}

impl Transmitter<'_> {
    pub fn guard(&self) -> Guard {
        self.frame.session().guard(&self.frame.brain)
    }

    pub fn aim(&self, aim: &Aim, at: At<'_>) -> Aimed {
        self.aim_with(aim, at, |text, out| out.push_str(text))
    }

    /// Text within an address stays text. Only a placeholder at its start may hold a whole address.
    pub fn aim_at_address(&self, aim: &Aim, at: At<'_>) -> Aimed {
        self.aim_with(aim, at, |text, out| {
            if out.is_empty() { out.push_str(text) } else { out.extend(utf8_percent_encode(text, ESCAPED)) }
        })
    }

    pub fn aim_to_read(&self, aim: &Aim, at: At<'_>) -> Located {
        let Aimed { text, trust, own } = self.aim(aim, at);
        Located::new(if own { &self.frame.brain.0.folder } else { Path::new("") }, &text, trust)
    }

    fn aim_with(&self, aim: &Aim, at: At<'_>, insert: fn(&str, &mut String)) -> Aimed {
        let (mut trust, mut own) = (Trust::Written, true);
        let text = aim.template.fill(|slot, out| {
            let written = match slot {
                Slot::Var(name) => !self.frame.columns.contains(name),
                slot => matches!(slot, Slot::Run | Slot::Path),
            };
            if out.is_empty() {
                own = written && !matches!(slot, Slot::Var(name) if self.frame.brain.0.given_vars.contains(name));
            }
            if written {
                return out.push_str(self.value(slot, at, ""));
            }
            if trust == Trust::Written {
                trust = Trust::After(out.clone());
            }
            insert(self.value(slot, at, "").trim(), out);
        });
        Aimed { text, trust, own }
    }
}
