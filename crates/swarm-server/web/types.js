// What the server sends. `/swarm/openapi.json` is the full description.

/**
 * @typedef {{calls: number, prompt_tokens: number, completion_tokens: number, cost: number}} Usage
 * @typedef {{wall: number, model: number}} Seconds
 * @typedef {{name: string, steps: string[]}} Layer
 * @typedef {{host: string, slots: number}} Host
 * @typedef {{ruling: "approve" | "reject" | "edit" | "retry", text?: string}} Ruling
 * @typedef {{result: string | null, key: string | null, score: number | null, chosen?: boolean}} Ballot
 * @typedef {{kind: string, request: any, outcome: any}} Effect
 */

/**
 * @typedef {object} Brain
 * @property {string} name
 * @property {string | null} description
 * @property {{name: string, value: string | null, fixed: boolean}[]} vars
 * @property {boolean} acts
 * @property {number} largest_file
 * @property {Layer[][]} layers
 * @property {Host[]} hosts
 * @property {string | null} error
 */

/**
 * @typedef {object} Summary
 * @property {string} run
 * @property {string} brain
 * @property {string} kind
 * @property {string} task
 * @property {string} started
 * @property {string} status
 * @property {string | null} error
 * @property {Usage} usage
 * @property {Seconds} seconds
 */

/**
 * @typedef {object} RunDetails
 * @property {Layer[][]} layers
 * @property {Host[]} hosts
 * @property {string[]} results
 * @property {Waiting[]} waiting
 * @property {Answer[]} answers
 * @property {{citation: string, text: string}[]} sources
 * @property {boolean} can_resume
 * @property {boolean} can_ask_again
 * @property {string | null} hint
 * @property {string | null} limit
 * @property {string[]} warnings
 * @property {string | null} setback
 * @property {string[]} notes
 * @property {boolean} waiting_for_hosts
 * @property {number | null} rows
 * @property {{waiting: number, ruled: number, taught: number}} rulings
 * @property {any} report Its kind tells its shape.
 *
 * @typedef {{html: string | null, confidence: number | null, unsure: boolean}} Answer
 * @typedef {Summary & RunDetails} Run
 */

/**
 * @typedef {object} Waiting
 * @property {string} run
 * @property {string} brain
 * @property {string} path
 * @property {string} layer
 * @property {string} message
 * @property {string} result
 * @property {string} id
 * @property {string} kind
 * @property {string} task
 * @property {string | null} asked
 * @property {number | null} confidence
 * @property {Record<string, {confidence: number | null, start?: number, end?: number, source?: string}>} fields
 * @property {string[]} choices
 * @property {{properties?: Record<string, any>, required?: string[]} | null} schema
 * @property {boolean} teaches
 * @property {boolean} can_resume
 * @property {boolean} can_retry
 * @property {boolean} can_edit
 * @property {string} seen
 */

/**
 * @typedef {object} SignalEvent
 * @property {"signal"} type
 * @property {string} path
 * @property {string | null} parent
 * @property {string} layer
 * @property {number} layer_index
 * @property {string | null} brain
 * @property {string} state
 * @property {string} task
 * @property {string | null} result
 * @property {number | null} agreement
 * @property {number} calls
 * @property {number | null} tasks
 */

/**
 * @typedef {object} CallEvent
 * @property {"call"} type
 * @property {number} call
 * @property {string} path
 * @property {string} host
 * @property {number} start
 * @property {number | null} end
 * @property {boolean} ok
 */

/**
 * @typedef {{type: "draft", call: number, path: string, text: string}} DraftEvent
 * @typedef {{type: "note", text: string}} NoteEvent
 * @typedef {{type: "clock", seconds: number}} ClockEvent
 * @typedef {{type: "end", status: string}} EndEvent
 * @typedef {{type: "outage", waiting: boolean}} OutageEvent
 * @typedef {SignalEvent | CallEvent | DraftEvent | NoteEvent | OutageEvent | ClockEvent | EndEvent} RunEvent
 */

/**
 * @typedef {object} Signal
 * @property {string} task
 * @property {string | null} result
 * @property {string | null} error
 * @property {string | null} model
 * @property {Ballot[]} [ballots]
 * @property {string[]} [notes]
 * @property {Usage} usage
 * @property {Seconds} seconds
 * @property {Effect[]} effects
 */

/**
 * @typedef {{run: string, brain: string, task: string, kind: string, waiting: number}} WaitingRun
 * @typedef {{upload: string, files: string[], table: Preview | null}} Uploaded
 * @typedef {{rows: Row[], matching: number, states: Record<string, number>, labels: Record<string, number>}} Rows
 * @typedef {{status: string, error: string | null, results: string[], details: object[]}} RowRecord
 */

/**
 * @typedef {object} RowInFull
 * @property {string[][]} cells
 * @property {RowRecord | null} record
 * @property {(string | null)[]} html
 * @property {Run["sources"]} sources
 * @property {string[]} pictures
 */

/**
 * @typedef {object} Preview
 * @property {string[]} columns
 * @property {string} task
 * @property {number} rows
 * @property {string[][]} first_rows
 * @property {string | null} sheet
 * @property {string[]} sheets
 */

/**
 * @typedef {object} Row
 * @property {number} row
 * @property {string} state
 * @property {number | null} confidence
 * @property {string} task
 * @property {string} result
 * @property {string} note
 * @property {string} cells
 */

/**
 * @typedef {object} HostState
 * @property {string} host
 * @property {string} model
 * @property {string} address
 * @property {boolean | null} up
 * @property {number} slots
 * @property {number} busy
 * @property {number} queued
 * @property {number | null} seconds_a_call
 * @property {number | null} tokens_a_second
 * @property {{message: string, hint: string | null, seconds_ago: number} | null} last_fault
 */

/**
 * @typedef {{rows: number, sampled: number, usage: Usage, seconds: number}} Estimate
 * @typedef {{calls: number, tokens: number, cost: number, seconds: number}} Effort
 * @typedef {{accuracy: number, share: number, min: number | null}} Coverage
 * @typedef {{name: string, expected: number, precision: number, recall: number, f1: number}} Breakdown
 * @typedef {{name: string, score: number, interval: [number, number], per_row: Effort}} Standing
 * @typedef {{verdict: string, candidates: (Standing & {rows: number, error: string | null})[]}} Tuned
 * @typedef {{label: string, score: number}} Commonest
 * @typedef {{verdict: string, metric: string, contenders: Contender[], commonest: Commonest | null}} Scores
 */

/**
 * @typedef {object} ContenderDetails
 * @property {number} failed
 * @property {Coverage[] | null} curve
 * @property {Coverage[]} coverage
 * @property {{expected: string, given: string, rows: number}[]} confusions
 * @property {Breakdown[]} labels
 * @property {Breakdown[]} fields
 *
 * @typedef {Standing & ContenderDetails} Contender
 */

/**
 * A run as `swarm show --html` embeds it.
 * @typedef {{run: Run, rows: Rows, events: RunEvent[], signals: Record<string, Signal>}} SharedRun
 */

export {};
