//! Downloads one file from the model hub, going on from where an earlier try stopped.
//!
//! This is one GET, so it uses `reqwest`: the hub's own client brings a whole storage stack with it.

use std::io::SeekFrom;
use std::path::Path;
use std::time::Duration;

use reqwest::header::{ETAG, IF_RANGE, RANGE};
use reqwest::{Client, StatusCode};
use swarm_models::{Fault, Listener, Progress, Secret, root_cause};
use tokio::fs;
use tokio::io::{AsyncSeekExt, AsyncWriteExt};

use crate::error::{AtPath, unusable};

/// A download is first looked at when it has so many bytes, and then each time that it has doubled.
const FIRST_LOOK: u64 = 256 << 10;

/// Looks at the start of a file, and says whether it has seen enough. Its fault ends the download.
pub(crate) type Inspector<'a> = &'a (dyn Fn(&Path) -> Result<bool, Fault> + Sync);

pub(crate) struct Hub {
    client: Client,
    address: String,
    token: Option<Secret>,
}

impl Hub {
    pub fn new(address: &str, token: Option<Secret>) -> Result<Self, Fault> {
        let client =
            Client::builder().no_gzip().connect_timeout(Duration::from_secs(15)).read_timeout(Duration::from_secs(300));
        let client = client.build().map_err(|error| unusable(root_cause(&error), "check the system's certificates"))?;
        Ok(Self { client, address: address.trim_end_matches('/').into(), token })
    }

    /// Puts `file` of `model` into `folder` unless it is there. False means that the hub has no such file.
    /// The file gets its name only when it is whole.
    pub async fn fetch(&self, model: &str, file: &str, folder: &Path, listener: &Listener<'_>) -> Result<bool, Fault> {
        self.fetch_inspected(model, file, folder, &|_| Ok(true), listener).await
    }

    /// The same. A file that `inspect` refuses is not kept.
    pub async fn fetch_inspected(
        &self,
        model: &str,
        file: &str,
        folder: &Path,
        inspect: Inspector<'_>,
        listener: &Listener<'_>,
    ) -> Result<bool, Fault> {
        let [whole, part, tag] = ["", ".part", ".etag"].map(|ending| folder.join(format!("{file}{ending}")));
        if whole.exists() {
            return Ok(true);
        }
        let failed = |cause: String| {
            let hint = "check the network (or HF_ENDPOINT) and run again; the download goes on from where it stopped";
            unusable(format!("the download of {file} for `{model}` failed: {cause}"), hint)
        };

        let mut request = self.client.get(format!("{}/{model}/resolve/main/{file}", self.address));
        if let Some(token) = &self.token {
            request = request.bearer_auth(token.expose());
        }
        // Asking for the last byte again keeps the range valid even when the part is complete.
        let kept = fs::metadata(&part).await.map_or(0, |part| part.len().saturating_sub(1));
        let version = fs::read_to_string(&tag).await.ok().filter(|version| kept > 0 && !version.is_empty());
        if let Some(version) = &version {
            request = request.header(RANGE, format!("bytes={kept}-")).header(IF_RANGE, version);
        }
        let mut response = request.send().await.map_err(|error| failed(root_cause(&error)))?;
        let current = response.headers().get(ETAG).and_then(|tag| tag.to_str().ok()).unwrap_or_default().to_owned();
        let mut done = match response.status() {
            StatusCode::OK => 0,
            StatusCode::PARTIAL_CONTENT if version.as_ref() == Some(&current) => kept,
            StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE if version.is_some() => {
                fs::remove_file(&tag).await.writing(&tag)?;
                return Box::pin(self.fetch_inspected(model, file, folder, inspect, listener)).await;
            }
            StatusCode::NOT_FOUND => return Ok(false),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => return Err(not_on_hub(model)),
            StatusCode::TOO_MANY_REQUESTS => {
                let reason = format!("the hub limits the download of `{model}` (HTTP 429)");
                return Err(unusable(reason, "run again in five minutes, or set HF_TOKEN for a higher limit"));
            }
            status => return Err(failed(format!("HTTP {status}"))),
        };

        let total = done + response.content_length().unwrap_or(0);
        // Windows cannot shorten a file that is opened to append.
        let mut output =
            fs::File::options().create(true).write(true).truncate(false).open(&part).await.writing(&part)?;
        output.set_len(done).await.writing(&part)?;
        output.seek(SeekFrom::Start(done)).await.writing(&part)?;
        fs::write(&tag, current).await.writing(&tag)?;
        let what = format!("downloading {model} ({file})");
        let mut output_buffer = tokio::io::BufWriter::with_capacity(1 << 20, &mut output);
        let mut next_look = FIRST_LOOK;
        let ending = loop {
            if done >= next_look {
                output_buffer.flush().await.writing(&part)?;
                let discard = |_: &Fault| drop([&part, &tag].map(std::fs::remove_file));
                next_look = if inspect(&part).inspect_err(discard)? { u64::MAX } else { 2 * done };
            }
            match response.chunk().await {
                Ok(Some(chunk)) => {
                    output_buffer.write_all(&chunk).await.writing(&part)?;
                    done += chunk.len() as u64;
                    listener.report(Progress::Loading { what: &what, done, total: total.max(done) });
                }
                ending => break ending,
            }
        };
        output_buffer.flush().await.writing(&part)?;
        ending.map_err(|error| failed(root_cause(&error)))?;
        output.sync_all().await.writing(&part)?;
        drop(output);
        fs::rename(&part, &whole).await.writing(&whole)?;
        fs::remove_file(&tag).await.writing(&tag)?;
        Ok(true)
    }
}

pub(crate) fn not_on_hub(model: &str) -> Fault {
    unusable(
        format!("the hub has no model `{model}` with safetensors weights, or does not let us read it"),
        "check the name (OWNER/MODEL); for a gated model, set HF_TOKEN",
    )
}
