// Throughput, latency and tokens over time, and the totals of each agent.
/** @import { Route } from '../lib/route.js' */
/** @import { Usage } from '../lib/types.js' */
import { get } from '../lib/api.js';
import { choice, filters } from '../lib/controls.js';
import { el } from '../lib/dom.js';
import { compact, count, duration, millis, moment, plural, tokens } from '../lib/format.js';
import { empty, heading, quiet, section } from '../lib/parts.js';
import { everyAgent } from '../lib/records.js';
import { href } from '../lib/route.js';
import { table } from '../lib/table.js';

/** @typedef {'succeeded' | 'failed' | 'cancelled' | 'promptTokens' | 'completionTokens' | 'p50Ms' | 'p95Ms'} Measure */
/** @typedef {{start: string} & Partial<Record<Measure, number>>} Bucket */
/** @typedef {{agent: string, owner?: string, runs: number, failed: number, usage: Usage, cost: number, p50: string, p95: string}} AgentUsage */
/** @typedef {{title: string, total: string, series: [Measure, label: string, tone: string][], format: (n: number) => string, stacked: boolean}} Chart */

/** @type {[string, string][]} */
const periods = [['15m', 'Last 15 minutes'], ['today', 'Today'], ['24h', 'Last 24 hours'], ['168h', 'Last 7 days'], ['720h', 'Last 30 days']];

/** Bars of several series: one on the other, or else each behind the one before. @param {Bucket[]} buckets @param {Chart} chart */
function bars(buckets, { title, total, series, format, stacked }) {
  const heights = buckets.map((bucket) => {
    const values = series.map(([measure]) => bucket[measure] ?? 0);
    return stacked ? values : values.map((value, s) => Math.max(0, value - (values[s - 1] ?? 0)));
  });
  const top = Math.max(1, ...heights.map((parts) => parts.reduce((a, b) => a + b)));
  const tip = (/** @type {Bucket} */ bucket) => [moment(bucket.start), ...series.map(([measure, label]) => `${label}: ${format(bucket[measure] ?? 0)}`)].join('\n');
  return el('figure', { class: 'chart', 'data-key': title },
    el('figcaption', {}, el('h2', {}, title), el('strong', {}, total),
      el('span', { class: 'legend' }, series.map(([, label, tone]) => el('span', { class: tone }, label)))),
    el('span', { class: 'scale' }, format(top)),
    el('div', { class: 'bars', role: 'img', 'aria-label': `${title}: ${total}. The highest bar is ${format(top)}.` },
      buckets.map((bucket, i) => el('span', { title: tip(bucket) },
        series.map(([, , tone], s) => el('span', { class: tone, style: `height:${(100 * heights[i][s]) / top}%` }))))),
    el('div', { class: 'axis' }, el('span', {}, moment(buckets[0].start)), el('span', {}, 'now')));
}

/** @param {Bucket[]} buckets */
function figures(buckets) {
  const sum = (/** @type {Measure} */ measure) => buckets.reduce((n, bucket) => n + (bucket[measure] ?? 0), 0);
  const latest = buckets.findLast((bucket) => bucket.succeeded || bucket.failed);
  const ended = sum('succeeded') + sum('failed') + sum('cancelled');
  if (!ended) return empty('No run ended in this period', 'Choose a longer one, or put some work in.', 'leather ingest FILE --kind note --curing NAME');
  return el('div', { class: 'charts' },
    bars(buckets, { title: 'Throughput', total: plural(ended, 'run'), format: count, stacked: true,
      series: [['succeeded', 'Succeeded', 'good'], ['failed', 'Failed', 'bad'], ['cancelled', 'Cancelled', 'idle']] }),
    bars(buckets, { title: 'Latency', total: `${duration(latest?.p50Ms ?? 0)} lately`, format: duration, stacked: false,
      series: [['p50Ms', 'Median', 'busy'], ['p95Ms', '95th percentile', 'busy faint']] }),
    bars(buckets, { title: 'Tokens', total: compact(sum('promptTokens') + sum('completionTokens')), format: compact, stacked: true,
      series: [['promptTokens', 'Sent', 'accent faint'], ['completionTokens', 'Received', 'accent']] }));
}

/** It is zero until one of the agent's runs has ended. @param {string} latency */
const took = (latency) => (millis(latency) ? duration(millis(latency)) : quiet('–'));

/** Today begins at the reader's midnight. @param {string} since */
const range = (since) => (since === 'today' ? { from: new Date(new Date().setHours(0, 0, 0, 0)).toISOString() } : { since });

/** @param {AgentUsage} row @param {string} [phase] */
const runsOf = ({ agent, owner = '' }, phase) => href(['runs'], { agent, owner: owner.replace(/^./, (first) => first.toUpperCase()), phase });

/** @param {Route} route */
export async function charts({ params }) {
  const asked = { ...range(params.get('since') ?? '1h'), agent: params.get('agent'), buckets: 30 };
  /** @type {[{buckets: Bucket[], totals: AgentUsage[]}, string[]]} */
  const [{ buckets, totals }, agents] = await Promise.all([get(['series'], asked), everyAgent()]);
  const rows = totals.toSorted((a, b) => tokens(b.usage) - tokens(a.usage));
  return [
    heading('Charts', { about: 'Runs, by when they ended.' }),
    filters(choice('since', 'Period', 'Last hour', periods), choice('agent', 'Agent', 'All agents', agents)),
    figures(buckets),
    rows.length > 0 && section('Totals', table('Totals', rows, (row) => row.owner ?? row.agent, [
      ['Agent or steps', (row) => el('a', { href: runsOf(row) }, row.owner ?? row.agent), 'wide'],
      ['Runs', (row) => count(row.runs), 'number'],
      ['Failed', (row) => (row.failed ? el('a', { href: runsOf(row, 'Failed') }, count(row.failed)) : quiet('0')), 'number'],
      ['Tokens', (row) => count(tokens(row.usage)), 'number'],
      ['Cost', (row) => row.cost > 0 && row.cost.toFixed(4), 'number'],
      ['Median', (row) => took(row.p50), 'number'],
      ['95th percentile', (row) => took(row.p95), 'number'],
    ])),
  ];
}
