import * as z from 'zod/mini';
import type { Call, Harness } from './client';

/** Reads every page of a list. */
export async function listAll<T>(harness: Harness, method: 'GET' | 'POST', path: string, call: Call<T>): Promise<T[]> {
  const reply = z.object({ content: z.nullable(z.array(call.reply)), totalPages: z.optional(z.number()) });
  const items: T[] = [];
  for (let index = 0, total = 1; index < total; index++) {
    const query = { ...call.query, pageIndex: String(index) };
    const page = await harness.call(method, path, { ...call, query, reply, isSearch: true });
    items.push(...(page.content ?? []));
    total = page.totalPages ?? 0;
  }
  return items;
}
