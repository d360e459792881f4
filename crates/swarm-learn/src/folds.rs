//! Cross-validation: each example is answered by a model that has not seen it.

const FOLDS: usize = 5;
/// Once so many have been answered, further folds would cost time and tell nothing new.
const ENOUGH_ANSWERS: usize = 4000;

/// Trains a model on all examples, and tries a model of each fold on the examples that it lacks.
///
/// Examples go to the folds in turn, so if they are sorted by label, each fold has its share of each label.
pub(crate) fn cross_validate<Item: Sync, Model: Send, Outcome: Send>(
    examples: &[Item],
    train: impl Fn(&[&Item]) -> Model + Sync,
    try_out: impl Fn(&Model, &Item) -> Outcome + Sync,
) -> (Model, Vec<Outcome>) {
    let run_fold = |fold: usize| {
        let part = |is_held_out| {
            let numbered = examples.iter().enumerate();
            numbered.filter(move |(number, _)| (number % FOLDS == fold) == is_held_out).map(|(_, example)| example)
        };
        let model = train(&part(false).collect::<Vec<_>>());
        part(true).map(|example| try_out(&model, example)).collect::<Vec<_>>()
    };
    let folds = FOLDS.min(examples.len()).min((ENOUGH_ANSWERS * FOLDS).div_ceil(examples.len()));
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..folds).map(|fold| scope.spawn(move || run_fold(fold))).collect();
        let model = train(&examples.iter().collect::<Vec<_>>());
        let joined = threads.into_iter().map(|thread| thread.join());
        (model, joined.flat_map(|outcomes| outcomes.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect())
    })
}

/// The order in which examples are trained on: `passes` times through all, shuffled anew each time.
pub(crate) fn training_order(examples: usize, passes: usize) -> Vec<usize> {
    let mut random = fastrand::Rng::with_seed(0);
    let mut order: Vec<usize> = (0..passes).flat_map(|_| 0..examples).collect();
    order.chunks_mut(examples.max(1)).for_each(|pass| random.shuffle(pass));
    order
}
