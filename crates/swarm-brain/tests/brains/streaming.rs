//! What is passed on of the answer while it is written.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use swarm_brain::{BoxFuture, Brain, Event, Fault, Finish, Listener, Model, Progress, Reply, Request, Run, Thought};

use crate::support::*;

/// Writes each of its replies in turn, piece by piece. One that ends with `✂` is cut there.
struct Dripping {
    replies: Mutex<Vec<Vec<String>>>,
    pause: Duration,
}

impl Model for Dripping {
    fn call<'a>(&'a self, _: &'a Request, listener: &'a Listener<'a>) -> BoxFuture<'a, Result<Reply, Fault>> {
        let mut pieces = self.replies.lock().remove(0);
        let is_cut = pieces.pop_if(|last| last == "✂").is_some();
        Box::pin(async move {
            for piece in &pieces {
                listener.report(Progress::Text(piece));
                tokio::time::sleep(self.pause).await;
            }
            let mut reply = Reply::new(pieces.concat());
            if is_cut {
                reply.finish = Finish::Length;
            }
            Ok(reply)
        })
    }
}

/// The pieces of each reply are parted by `¦`.
fn dripping(replies: &[&str], pause: Duration) -> Brain {
    let replies = replies.iter().map(|reply| reply.split('¦').map(String::from).collect()).collect();
    let lab = Lab::new(
        &format!("Layers: [{{Prompt: p, NeuronModels: drip, Attempts: {}}}]", Vec::len(&replies)),
        Sim::echo(),
    );
    let model = Arc::new(Dripping { replies: Mutex::new(replies), pause });
    lab.loader.clone().model("drip", model).load(lab.path("")).unwrap()
}

async fn stream(run: Run) -> (Vec<String>, Thought) {
    let pieces = Arc::new(Mutex::new(Vec::new()));
    let heard = pieces.clone();
    let run = run.on_event(move |event| {
        if let Event::Answer(text) = event {
            heard.lock().push(text.to_owned());
        }
    });
    let thought = run.think("x").await;
    (std::mem::take(&mut *pieces.lock()), thought)
}

const SLOWLY: Duration = Duration::from_secs(1);

#[tokio::test(start_paused = true)]
async fn what_is_streamed_as_the_answer_is_the_result() {
    let scraps = "<think>¦</think>¦<thi¦nk>¦</¦think>¦[THINK]¦[/THINK]¦<response>¦</response>¦`¦ ¦\n¦a¦é";
    for mut rng in cases(500) {
        let pieces: Vec<_> = (0..5).map(|_| noise(&mut rng, scraps, 2)).collect();
        let (streamed, thought) = stream(Run::new(&dripping(&[&pieces.join("¦")], Duration::ZERO))).await;
        assert_eq!(streamed.concat(), thought.text(), "{pieces:?}");
    }
}

#[tokio::test(start_paused = true)]
async fn an_answer_is_passed_on_piece_by_piece() {
    for reply in
        ["Food¦ is¦ best.", "<think>Hm¦m.</think>\n¦Food¦ is¦ best.", "Let me¦ see.</thi¦nk>\n\nFood¦ is¦ best."]
    {
        let (streamed, _) = stream(Run::new(&dripping(&[reply], SLOWLY))).await;
        assert_eq!(streamed, ["Food", " is", " best."], "{reply}");
    }
}

#[tokio::test(start_paused = true)]
async fn a_model_whose_template_has_opened_reasoning_once_is_waited_for_from_then_on() {
    let brain = dripping(&["Let me see.¦</think>¦One.", "Bread is¦ food.¦</think>¦Two."], SLOWLY);
    assert_eq!(stream(Run::new(&brain)).await.0, ["One."]);
    assert_eq!(stream(Run::new(&brain)).await.0, ["Two."]);
}

#[tokio::test(start_paused = true)]
async fn a_cut_reply_that_no_client_has_seen_is_made_again() {
    let brain = dripping(&["Ha¦lf¦✂", "Who¦le"], Duration::from_millis(10));
    let (streamed, thought) = stream(Run::new(&brain).streamed()).await;
    assert_eq!(streamed, [""; 0]);
    assert!(!thought.details[0].cut);
    assert_eq!(done(thought), ["Whole"]);
}

#[tokio::test(start_paused = true)]
async fn a_cut_reply_that_a_client_has_seen_is_kept_as_cut() {
    let (streamed, thought) = stream(Run::new(&dripping(&["Ha¦lf¦✂", "Whole"], SLOWLY)).streamed()).await;
    assert_eq!(streamed, ["Ha", "lf"]);
    assert!(thought.details[0].cut);
    assert_eq!(done(thought), ["Half"]);
}

#[tokio::test(start_paused = true)]
async fn a_cut_reply_is_made_again_in_a_run_that_is_only_watched() {
    let (_, thought) = stream(Run::new(&dripping(&["Ha¦lf¦✂", "Whole"], SLOWLY))).await;
    assert_eq!(done(thought), ["Whole"]);
}
