//! Fills the template of a path, an address or a recipient, and keeps track of who chose it.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::scene::Input;
use crate::brain::{Slot, TargetTemplate};
use crate::world::{Located, Trust};

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub(crate) struct FilledTarget {
    pub text: String,
    pub trust: Trust,
    /// Whether the brain itself wrote its start, so that as a path it is relative to the brain's folder.
    starts_in_brain: bool,
}

impl Input<'_> {
    pub fn recipient(self, target: &TargetTemplate) -> FilledTarget {
        self.fill_target(target, |text, out| out.push_str(text))
    }

    /// Text within an address stays text. Only a placeholder at its start may hold a whole address.
    pub fn address(self, target: &TargetTemplate) -> FilledTarget {
        self.fill_target(target, |text, out| {
            if out.is_empty() { out.push_str(text) } else { out.extend(utf8_percent_encode(text, ESCAPED)) }
        })
    }

    pub fn path_to_read(self, target: &TargetTemplate) -> Located {
        let filled = self.fill_target(target, |text, out| out.push_str(text));
        let base = if filled.starts_in_brain { &self.scene.brain().folder } else { Path::new("") };
        Located::new(base, &filled.text, filled.trust)
    }

    pub fn path_to_write(self, target: &TargetTemplate) -> Located {
        let filled = self.fill_target(target, |text, out| out.push_str(text));
        Located::new(Path::new(""), &filled.text, filled.trust)
    }

    /// `insert` adds a value that the brain's author and its user did not write.
    fn fill_target(self, target: &TargetTemplate, insert: fn(&str, &mut String)) -> FilledTarget {
        let mut trust = Trust::Written;
        let mut starts_in_brain = true;
        let text = target.template.fill(|slot, out| {
            let is_trusted = match slot {
                Slot::Var(name) => !self.scene.frame.columns.contains(name),
                slot => matches!(slot, Slot::Run | Slot::Path),
            };
            if out.is_empty() {
                let is_the_users = matches!(slot, Slot::Var(name) if self.scene.brain().given_vars.contains(name));
                starts_in_brain = is_trusted && !is_the_users;
            }
            if is_trusted {
                return out.push_str(self.value(slot));
            }
            if trust == Trust::Written {
                trust = Trust::After(out.clone());
            }
            insert(self.value(slot).trim(), out);
        });
        FilledTarget { text, trust, starts_in_brain }
    }
}
