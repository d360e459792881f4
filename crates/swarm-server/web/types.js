// What the server sends. `/swarm/openapi.json` is the full description.

/**
 * @typedef {{calls: number, prompt_tokens: number, completion_tokens: number, cost: number}} Usage
 * @typedef {{wall: number, model: number}} Seconds
 * @typedef {{name: string, steps: string[]}} Layer
 * @typedef {{host: string, slots: number}} Host
 * @typedef {{ruling: "approve" | "reject" | "edit" | "retry", text?: string}} Ruling
 * @typedef {{result: string | null, key: string | null, score: number | null}} Ballot
 * @typedef {{kind: string, request: any, outcome: any}} Effect
 */

/**
 * @typedef {object} Brain
 * @property {string} name
 * @property {string | null} description
 * @property {Layer[][]} layers
 * @property {Host[]} hosts
 * @property {string | null} error
 */

/**
 * @typedef {object} Summary
 * @property {string} run
 * @property {string} brain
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
 * @property {boolean} can_resume
 *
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
 * @typedef {SignalEvent | CallEvent | DraftEvent | NoteEvent | ClockEvent | EndEvent} RunEvent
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
 * A run as `swarm show --html` embeds it.
 * @typedef {{run: Run, events: RunEvent[], signals: Record<string, Signal>}} SharedRun
 */

export {};
