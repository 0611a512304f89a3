import type { Finding } from '../core/findings';
import type { Report } from './report';

const SUMMARY = { healthy: 'healthy', drifted: 'drifted', unknown: 'not fully checked' };

function rows(findings: Finding[]): string {
  const row = (check: string, state: string, detail: string): string =>
    `  ${check.padEnd(23)}${state.padEnd(11)}${detail}\n`;
  return findings
    .map(({ check, state, detail, fix }, index) => {
      // One cause, such as a revoked key, often stops several checks in a row.
      const isRepeat = state === 'unchecked' && findings[index - 1]?.detail === detail;
      return row(check, state, isRepeat ? 'for the same reason' : detail) + (fix ? row('', '', `Fix: ${fix}`) : '');
    })
    .join('');
}

function heading({ label, cluster, region, state }: Report): string {
  return `${label ?? cluster}${region ? ` (${region})` : ''}: ${SUMMARY[state]}\n`;
}

export function renderReport(report: Report): string {
  return `${heading(report)}${rows(report.findings)}Never checked: whether it is paused, which Harness does not say, and anything inside the cluster.\n`;
}

export function renderFleet(reports: Report[]): string {
  const clusters = reports.map(
    (report) => heading(report) + rows(report.findings.filter(({ state }) => state !== 'ok')),
  );
  return `${clusters.join('')}${reports.filter(({ state }) => state === 'healthy').length} of ${reports.length} healthy.\n`;
}
