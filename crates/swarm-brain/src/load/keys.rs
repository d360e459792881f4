//! Every key that a brain's files may hold. Reading checks against these tables, and the JSON
//! Schemas for editors are made from them.

pub(super) struct Key {
    pub name: &'static str,
    pub shape: Shape,
    pub help: &'static str,
}

pub(super) enum Shape {
    Text,
    Number,
    Boolean,
    /// A map whose keys are the author's own.
    Open,
    Word(&'static [&'static str]),
    /// A list, or one value that stands for a list of one.
    List(&'static Shape),
    Map(&'static [Key]),
    Either(&'static [Shape]),
    /// Another spelling of the named key.
    Alias(&'static str),
    /// A map from the author's own names to maps of these keys.
    Named(&'static [Key]),
}

use Shape::{Alias, Boolean, Either, List, Map, Named, Number, Open, Text, Word};

const fn key(name: &'static str, shape: Shape, help: &'static str) -> Key {
    Key { name, shape, help }
}

const FUNCTION: Shape = Either(&[Text, Open]);
const FUNCTIONS: Shape = List(&FUNCTION);
const TEXTS: Shape = List(&Text);
const LAYER_OR_NAME: Shape = Either(&[Text, Map(LAYER)]);

pub(super) const BRAIN: &[Key] = &[
    key("Brain", Text, "The brain's name."),
    key("Description", Text, "What the brain does."),
    key(
        "Layers",
        List(&Either(&[LAYER_OR_NAME, Map(GROUP)])),
        "The layers in order: names of files in layers/, or layers written here.",
    ),
    key("Vars", Open, "Values for %%name%% in templates. --var overrides them."),
    key("Limits", Map(LIMITS), "What one run may spend."),
    key("Lua", Text, "Lua code that defines functions."),
    key("Allow", Map(ALLOW), "What tasks, replies and scripts may choose to touch."),
    key("Knowledge", Named(KNOWLEDGE), "Documents or labelled examples to search, by name."),
    key(
        "OCR",
        Either(&[Text, Map(OCR)]),
        "What reads pictures and scanned pages as text: tesseract, or a vision model.",
    ),
    key("Tools", Named(SERVER), "MCP servers, by name."),
    key("Mail", Map(MAIL), "The SMTP server. Without it, mail is written as drafts."),
];

pub(super) const GROUP: &[Key] =
    &[key("Parallel", List(&LAYER_OR_NAME), "Layers that each get the task. Their results go on in this order.")];

pub(super) const LIMITS: &[Key] = &[
    key("Calls", Number, "Model calls in a run, or in each row of a batch. The default is 10000."),
    key("TotalCalls", Number, "Model calls in a whole batch, evaluation or tuning."),
    key("Tokens", Number, "Prompt and completion tokens together."),
    key("Cost", Number, "Money, by the prices in models.yaml."),
    key("Time", Text, "Running time, such as 30m."),
    key("WaitForHosts", Text, "How long to wait for hosts that have gone away. The default is 10m."),
    key("CallTime", Text, "The longest call. The default is 30m."),
    key("TextSize", Text, "The largest task or reply. The default is 8MiB."),
    key("Signals", Number, "Signals in a run. The default is 1000000."),
    key("ScriptTime", Text, "The running time of one Lua call. The default is 5s."),
    key("ScriptMemory", Text, "The memory of one Lua call. The default is 256MiB."),
    key("FileSize", Text, "The largest file or page. The default is 32MiB."),
    key("ToolRounds", Number, "How often a model may call tools for one reply. The default is 20."),
];

pub(super) const LAYER: &[Key] = &[
    key("Name", Text, "The layer's name. The default is its file's."),
    key("Reduce", Either(&[Boolean, Map(REDUCE)]), "Gathers the incoming tasks into one."),
    key("WhenFn", FUNCTION, "A function; false lets the task pass this layer unchanged."),
    key("Task", Text, "A template that replaces the task."),
    key("ChangeTaskFns", FUNCTIONS, "Functions that change the task, in order."),
    key("Persona", Text, "The system message."),
    key("Prompt", Text, "What the model is asked. Without %%TASK%%, the task is appended."),
    key("Context", Word(&["chat", "lineage", "neuron", "none"]), "Which earlier turns the model sees."),
    key(
        "Attachments",
        Boolean,
        "Whether the model sees the run's pictures. By default only the first to be called does.",
    ),
    key("IgnoreContext", Boolean, "True means Context: none."),
    key("ChangePromptFns", FUNCTIONS, "Functions that change the filled prompt, in order."),
    key("NeuronModels", TEXTS, "The models, which take tasks in turn."),
    key("Temperature", Number, "How freely to sample, from 0 to 2."),
    key("TopP", Number, "The share of probability to sample from."),
    key("MaxTokens", Number, "The longest reply."),
    key("Stop", TEXTS, "Texts that end the reply."),
    key("Seed", Number, "Makes sampling repeatable."),
    key("Think", Either(&[Boolean, Word(&["low", "medium", "high"])]), "How much the model reasons first."),
    key("Schema", Open, "A JSON Schema that the reply must fit, or {File: path}, or {Fn: name}."),
    key("Choices", Either(&[TEXTS, Map(SOURCE)]), "The allowed answers, or {File: path}, or {Fn: name}."),
    key(
        "Quote",
        Either(&[Boolean, TEXTS]),
        "The Schema's strings, or those that are listed, must stand in the task or the research.",
    ),
    key("Confidence", Either(&[Boolean, Map(CONFIDENCE)]), "Gives each result a confidence from 0 to 1."),
    key("ChangeResultFns", FUNCTIONS, "Functions that change the result, in order."),
    key("ChangeResultsFns", Alias("ChangeResultFns"), ""),
    key("QA", Map(QA), "Checks that the result must pass."),
    key("Attempts", Number, "Tries at an acceptable result, in all. The default is 3."),
    key(
        "Escalate",
        TEXTS,
        "Models to try in turn when attempts run out, a vote misses its Lead or a result is unsure.",
    ),
    key("Decide", Map(DECIDE), "Takes several samples and chooses one."),
    key("Repeat", Map(REPEAT), "Feeds the result back as the task."),
    key("Checkpoint", Either(&[Text, Map(CHECKPOINT)]), "Waits for a person to approve the result."),
    key("ResultToTasksFns", FUNCTIONS, "Functions that split the result into the next layer's tasks."),
    key("OnError", Word(&["fail", "skip", "keep"]), "What a failed task does to the run."),
    key("Research", List(&Map(RESEARCH)), "Material for the prompt."),
    key("Tools", TEXTS, "The servers whose tools the model may call, or single tools as SERVER.TOOL."),
    key("Publish", List(&Map(PUBLISH)), "Where the result is written or sent."),
];

pub(super) const SOURCE: &[Key] = &[
    key("File", Text, "A file in the brain's folder that holds it."),
    key("Fn", FUNCTION, "A function that computes it from the task."),
];

pub(super) const REDUCE: &[Key] = &[
    key("Per", Text, "An earlier layer; each task that entered it makes one group."),
    key("Fn", FUNCTION, "A function from a list of texts to one. The default joins them with blank lines."),
    key("Batch", Number, "Reduce this many at a time, then their results, until one is left."),
];

pub(super) const QA: &[Key] = &[
    key("Fns", FUNCTIONS, "Functions that return true, or false and a reason."),
    key("Command", TEXTS, "A program and its arguments. It reads the result, and exits with 0 to pass it."),
    key("Timeout", Text, "The command's time limit. The default is 60s."),
    key("Judge", Either(&[Text, Map(JUDGE)]), "A model that passes or fails the result."),
];

pub(super) const JUDGE: &[Key] = &[
    key("Prompt", Text, "A question about %%RESULT%%, to which yes means pass."),
    key("NeuronModels", TEXTS, "The judging models. The default is the layer's."),
];

pub(super) const DECIDE: &[Key] = &[
    key("Samples", Number, "How many samples to take, at most."),
    key("By", Word(&["vote", "fields", "similar", "score", "judge", "merge"]), "How to choose. The default is vote."),
    key("KeyFn", FUNCTION, "vote: a function that says what counts as the same answer."),
    key("Lead", Number, "vote: stop once one answer is this far ahead."),
    key("ScoreFn", FUNCTION, "score: a function that gives a number; the highest wins."),
    key("Prompt", Text, "judge, merge: what to ask about %%CANDIDATES%%."),
    key("NeuronModels", TEXTS, "judge, merge: whom to ask. The default is the layer's models."),
];

pub(super) const REPEAT: &[Key] = &[
    key("UntilFn", FUNCTION, "A function of the result; true stops."),
    key("Max", Number, "The most rounds. The default is 5."),
];

pub(super) const CHECKPOINT: &[Key] = &[
    key("Message", Text, "The question for the person."),
    key("WhenFn", FUNCTION, "A function of the result; false goes on without asking."),
    key("Teach", Text, "Knowledge with Examples, to which a result that is approved or edited is added."),
    key("Unsure", Boolean, "Ask only about a result that is unsure."),
];

pub(super) const CONFIDENCE: &[Key] = &[key("Min", Number, "A result with a lower confidence is unsure.")];

pub(super) const ALLOW: &[Key] = &[
    key("Read", TEXTS, "Files and folders, relative to the brain's."),
    key("Write", TEXTS, "Files and folders, relative to the current one."),
    key("Net", TEXTS, "Hosts, *.DOMAIN, or * for all public addresses."),
    key("Mail", TEXTS, "Recipients, or @DOMAIN."),
];

pub(super) const KNOWLEDGE: &[Key] = &[
    key("Paths", TEXTS, "Files, folders and globs of documents and tables."),
    key("Size", Number, "The characters in a passage."),
    key("Examples", Text, "A table of labelled examples."),
    key("Sheet", Text, "Their sheet, if the table is a workbook."),
    key("Task", Text, "The column of the examples' tasks, or a template over columns. The default is task."),
    key("Result", TEXTS, "The column of their labels, or a list that makes a JSON object. The default is result."),
    key("Encoding", Text, "That of the text files which have no byte order mark. The default is UTF-8."),
    key("Embed", Text, "An embedding model, or local, to search by meaning too."),
];

pub(super) const OCR: &[Key] = &[
    key("Engine", Text, "tesseract, or a vision model."),
    key("Language", TEXTS, "Tesseract's codes for the languages, such as deu. The default is eng."),
];

pub(super) const SERVER: &[Key] = &[
    key("Command", TEXTS, "A program that speaks MCP on its standard streams, and its arguments."),
    key("Env", Open, "Variables for that program."),
    key("URL", Text, "The address of a server that speaks MCP over HTTP."),
    key("Headers", Open, "HTTP headers for that server."),
    key("Timeout", Text, "The longest wait for its start or for a tool. The default is 2m."),
];

pub(super) const MAIL: &[Key] = &[
    key("Host", Text, "The server's name."),
    key("Port", Number, "The default is 587, 465 with TLS: tls, and 25 with TLS: none."),
    key("TLS", Word(&["starttls", "tls", "none"]), "The default is starttls, and tls on port 465."),
    key("User", Text, "The login."),
    key("Password", Text, "Its password, best as ${VARIABLE}."),
    key("From", Text, "The sender."),
];

pub(super) const RESEARCH: &[Key] = &[
    key("File", Text, "A file, a folder or a glob."),
    key("URL", Text, "A page."),
    key("Search", Text, "A query for the web."),
    key("Knowledge", Text, "One of the brain's bodies of Knowledge."),
    key("Fn", FUNCTION, "A function from the task to material."),
    key("Engine", Text, "Search: the address of a SearXNG server."),
    key("Query", Text, "Knowledge: what to look for. The default is the task."),
    key("Top", Number, "Search, Knowledge: how many pieces. The default is 4."),
    key("First", Number, "Knowledge with Examples: so many of its first examples, whatever the task."),
    key("MinScore", Number, "Knowledge: pieces with a lower score, from 0 to 1, are left out."),
    key("Rerank", Text, "Knowledge: a cross-encoder that puts the pieces in a better order, such as local."),
];

pub(super) const PUBLISH: &[Key] = &[
    key("File", Text, "A path, relative to the current folder."),
    key("Email", Map(EMAIL), "A mail."),
    key("Webhook", Text, "An address to post the result to, as JSON."),
    key("Content", Text, "File, Webhook: a template. The default is the result."),
    key("Append", Boolean, "File: add to its end, in the order of the tasks."),
];

pub(super) const EMAIL: &[Key] = &[
    key("To", TEXTS, "The recipients."),
    key("Subject", Text, "The default is the run's first task."),
    key("Body", Text, "The default is the result."),
];

pub(super) const MODEL: &[Key] = &[
    key("Host", Text, "A label for messages."),
    key(
        "API",
        Word(&["OpenAI", "Ollama", "Anthropic", "Gemini", "Google", "Mistral", "Local", "Brain", "Temporal"]),
        "The protocol.",
    ),
    key("BaseURL", TEXTS, "The host's address. A list makes a replica of each."),
    key("Model", Text, "The model's name on that host, or a path for Local and Brain."),
    key("APIKey", Text, "The key, best as ${VARIABLE}."),
    key("Aliases", TEXTS, "Other names. Entries that answer to the same name are replicas."),
    key("Concurrency", Number, "Calls in flight. The default is 8, and 2 for Ollama."),
    key("PromptCost", Number, "The price of a million prompt tokens."),
    key("CompCost", Number, "The price of a million completion tokens."),
    key("CacheReadCost", Number, "The price of a million prompt tokens that come from the provider's cache."),
    key("CacheWriteCost", Number, "The price of a million prompt tokens that go into the provider's cache."),
    key("Timeout", Text, "The longest silence from the host. The default is 5m."),
    key("Retries", Number, "Further tries after a passing fault. The default is 4."),
    key("RequestsPerMinute", Number, "A cap on the rate of requests."),
    key("Priority", Number, "Replicas with a higher priority fill first."),
    key("ContextSize", Number, "The context window, in tokens."),
    key("Options", Open, "Provider fields to merge into each request."),
    key("Headers", Open, "Further HTTP headers."),
];

pub(super) const TEST: &[Key] = &[
    key("Task", Text, "What the brain is given."),
    key("Vars", Open, "Values for the brain's Vars."),
    key("Replies", Open, "By layer: the reply to all its calls, or a list that is used in turn."),
    key(
        "Rulings",
        Open,
        "By layer: approve, reject, {Edit: TEXT} or {Retry: TEXT}, or a list. The default is approve.",
    ),
    key("Pages", Open, "The text of each web page and search, by its address or its query."),
    key("Expect", List(&Either(&[Text, Open])), "The results, in their order."),
];

pub(super) const RATED_REPLY: &[Key] =
    &[key("Reply", Text, "The reply."), key("Confidence", Number, "How sure the model is, from 0 to 1.")];

pub(super) const RULING: &[Key] =
    &[key("Edit", Text, "The text that goes on instead."), key("Retry", Text, "Feedback for another try.")];
