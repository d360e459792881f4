//! Finds the form that a reply must have.

use std::sync::Arc;

use crate::brain::{Check, FormRule};
use crate::engine::signal::{At, Transmitter};
use crate::engine::state::{Break, Cause, Stepped};

impl Transmitter<'_> {
    pub async fn form(&self, at: At<'_>) -> Stepped<Option<Arc<Check>>> {
        match &self.layer.form {
            None => Ok(None),
            Some(FormRule::Fixed(check)) => Ok(Some(check.clone())),
            Some(FormRule::Computed(kind, function)) => {
                match Check::new(*kind, self.apply(function, at.task.into(), at).await?) {
                    Ok(check) => Ok(Some(Arc::new(check))),
                    Err(why) => Err(Break::fail(
                        Cause::Brain,
                        format!("in what `{}` returned, {why}", function.name),
                        kind.hint(),
                    )),
                }
            }
        }
    }
}
