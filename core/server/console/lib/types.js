// The API's shapes, as far as the console reads them. /openapi.json has them whole. Times are RFC 3339.

/** @typedef {{ person: string, name: string, role: string, is_approver: boolean, colleagues: string[] }} Me */
/** @typedef {{ name: string, description?: string, bots?: string[] }} Member A bot, or with `bots` a room. */
/** @typedef {{ rooms: Member[], bots: Member[] }} Roster */
/** @typedef {{ platform: string, to: string, thread: string | null, person?: string }} Place */

/**
 * One of /v1/events, or the console's own `gap`.
 * @typedef {Partial<Place> & { type: string, topic?: string, run?: number, bot?: string, text?: string,
 *   name?: string, state?: string, at?: number }} Activity
 */

/** @typedef {{ id: number, name: string, media_type: string, size: number }} Attachment */
/** @typedef {{ id: string, from: string, text: string, source: string, time: string, files?: Attachment[] }} Message */
/**
 * @typedef {{ id: number, unread: boolean, needs_answer: boolean, approval: number | null, place: Place,
 *   message: Message }} InboxItem
 * @typedef {{ items: InboxItem[], unread: number, next: number | null }} Inbox
 */
/** @typedef {{ run: number, bot: string, doing: string, text: string }} Working */
/** @typedef {{ thread: string, title: string, time: string, working: Working[] }} Thread */

/**
 * @typedef {{ id: number, goal: string, owner: string, state: string, deadline: string, kind: string,
 *   priority: string, waiting: string | null, cost: number, chain: string[], parent: number | null,
 *   run: number | null, thread: Place, link: string | null, result: string | null,
 *   verification: { verdict: string, reason: string } | null, created: string, ended: string | null,
 *   helpers?: string[], job?: { computer: string, output: string, plan: string[], usage: string | null,
 *     folder: string | null } }} Task
 */

/**
 * @typedef {{ id: number, bot: string, state: string, why: string, note: string | null, parent: number | null,
 *   thread: Place, cost: number, created: string, ended: string | null }} Run
 * @typedef {{ id: string, name: string, arguments: string }} ToolCall
 * @typedef {{ type: "charge", item: string, cost: number, state: string, input_tokens: number,
 *   cached_tokens: number, output_tokens: number, new_prefix: string | null }} Charge
 * @typedef {Charge | { type: "told", text: string } | { type: "replied", text: string, calls: ToolCall[] }
 *   | { type: "result", call: string, text: string, is_error: boolean }
 *   | { type: "outside", source: string }} Step
 * @typedef {Run & { instructions: string | null, tools: string[], timeline: Step[], pages: string[],
 *   label: { audience: string | null, outside: string | null }, children: Run[] }} RunDetail
 */

/**
 * @typedef {Record<string, number>} Sums
 * @typedef {{ today: number, per_day: number, month: number, per_month: number | null, estimated: number,
 *   by_bot: Sums, by_room: Sums, by_routine: Sums, by_person: Sums, by_item: Sums, model_calls: number,
 *   silence: number, cache_hit_rate: number, unexplained_prefix_breaks: number }} Spend
 * @typedef {{ day: string, total: number, by_bot: Sums }} Day
 * @typedef {{ events: number, wakes: number, spoke: number, messages: number }} Funnel
 */

/**
 * @typedef {{ kind: string, what: string, cause: string | null, waiting: number, remedy: string,
 *   bot: string | null, person: string | null }} Trouble
 * @typedef {{ running: number, queued: number, waiting: number, unsent: number, troubles: Trouble[],
 *   connections: { name: string, live: boolean, problem: string | null }[], notes: string[] }} Status
 * @typedef {Record<string, any>} Keys Part of a fleet's file.
 * @typedef {{ entries: Record<string, Keys>, changed: string[], rooms_of_bots: Record<string, string>,
 *   models: Record<string, string>, tools: string[], webhooks: string[], timezone: string }} Settings
 */

/**
 * @typedef {{ id: number, time: string, why: string, state: string, run: number | null,
 *   result: string | null }} Firing
 * @typedef {{ id: number, time: string, event: string, body: string, outcome: string, why: string,
 *   run?: number | null }} Decision
 * @typedef {{ bot: string, name: string, on: string, made_by: string | null, paused: string | null,
 *   is_bot_paused: boolean, when: string | null,
 *   running: string | null, next: string[], last: Firing | null, events: Sums }} Routine
 */

/**
 * @typedef {{ id: number, bot: string, run: number, requester: string, tool: string, arguments: unknown,
 *   computer: string | null, reason: string, shown: string | null, text: string, place: Place,
 *   circumstances: string[], span: string, lasting: string | null, deadline: string,
 *   may_decide: boolean, may_deny: boolean, message: string | null, is_draft: boolean }} Approval
 * @typedef {{ id: number, bot: string, allows: string, by: string, created: string }} Allowance
 * @typedef {{ name: string, halt: boolean, reason: string, description: string, by: string,
 *   room: string | null, bot: string | null, rule: string | null, tool: string | null, placed: string }} Hold
 * @typedef {{ id: number, time: string, kind: string, by: string, subject: string, detail: string }} AuditEntry
 */

/**
 * @typedef {{ op: "same" | "removed" | "added", text: string }} Piece
 * @typedef {{ id: number, bot: string, layer: string, text: string, version: number, pinned: boolean,
 *   private_to: string | null, public: boolean, origin: string | null, created: string, updated: string,
 *   expires: string | null }} Memory
 * @typedef {{ id: number, memory: number, bot: string, version: number, change: string, layer: string,
 *   by: string, run: number | null, time: string, diff: Piece[] }} Revision
 * @typedef {{ kind: string, id: number, bot: string | null, from: string | null, text: string, time: string }} Hit
 */

/**
 * @typedef {{ name: string, description: string, kind: string, model: string, tools: string[], rooms: string[],
 *   platforms: string[], routines: string[], paused: { by: string, since: string } | null, in_force: string,
 *   file: string | null, file_changed: boolean, revision: number | null, version: string }} Bot
 * @typedef {Bot & { yaml: string, definition: Keys, file_diff: string | null }} BotDetail
 * @typedef {{ bot: string, diff: string, notes: string[] }} BotChange
 * @typedef {{ id: number, action: string, by: string, proposed_by: string | null, at: string,
 *   in_force: string, diff: string }} BotRevision
 * @typedef {{ computer: string, kind: string, name: string, also_by: string[] }} Touched
 * @typedef {{ version: string, goes: string[], stays: string[], tasks: Task[], touched: Touched[],
 *   removable: string[] }} Deletion
 */

/**
 * @typedef {{ name: string, description: string, source: string, bots: string[] }} Skill
 * @typedef {{ id: number, name: string, description: string, bot: string, person: string, origin: string,
 *   run: number | null, replaces: boolean, text: string, created: string }} SkillDraft
 * @typedef {{ bot: string, computer: string, holder: string, run: number | null, person: string | null,
 *   wanted: string | null, recording: boolean, until: string | null }} Screen
 */

/**
 * @typedef {{ name: string, bots: string[], hosts: string[], shell: boolean, servers: string[], set_by: string,
 *   set_at: string, used_at: string | null }} Secret
 * @typedef {{ name: string, bot: string, hosts: string[], shell: boolean, why: string,
 *   deadline: string }} SecretAsk
 */

/**
 * @typedef {{ id: number, time: string, run: number, verdict: string, followed: boolean, subject: string | null,
 *   text: string, choices: string[], corrected: string | null }} Advice
 */

export {};
