import { DISCOVERY_VALUE, NATIVE, discoveryTagKey, ownershipTagKey } from '../contract/ownership';
import type { Session } from '../runtime/session';
import { absentIf } from './call';
import { type SomeTags, type TagsById, createTags, deleteTags, describeResources, findTags } from './ec2';

// A marker's value says how its owner came by the discovery tag.
const ADDED = 'added';
const FOUND = 'found';
/** Found, and since handed over to its owner by `own_adopted`. */
const TAKEN = 'taken';
const LEAVING = 'leaving';

/**
 * One deployment's share in the discovery tags. Each owner keeps a marker tag beside the tag, because a delete
 * gets no saved state. The tag goes only if an owner added it and no other owner is left.
 */
export class TagOwnership {
  private readonly tag: { Key: string; Value: string };
  private readonly markerKey: string;
  private readonly markerPrefix: string;
  private tags: TagsById = new Map();

  constructor(
    private readonly session: Session,
    clusterName: string,
    owner: string,
  ) {
    this.tag = { Key: discoveryTagKey(clusterName), Value: DISCOVERY_VALUE };
    this.markerKey = ownershipTagKey(clusterName, owner);
    this.markerPrefix = ownershipTagKey(clusterName, '');
  }

  async observe(): Promise<void> {
    this.tags = await findTags(this.session, [this.tag.Key, `${this.markerPrefix}*`]);
  }

  get marked(): string[] {
    return [...this.tags.keys()].filter((id) => this.markerOn(id) !== undefined);
  }

  isTagged(id: string): boolean {
    return this.tags.get(id)?.get(this.tag.Key) === DISCOVERY_VALUE;
  }

  /** Tags and marks each id in one call, so that no tag of ours is ever without its marker. Gives the ids that do not exist. */
  async claim(ids: readonly string[]): Promise<string[]> {
    const todo = ids.filter((id) => !this.isTagged(id) || ![ADDED, FOUND, TAKEN].includes(this.markerOn(id) ?? ''));
    if (todo.length === 0) return [];
    const wasFound = (id: string): boolean =>
      this.isTagged(id) && this.markersOn(id).every(([, value]) => value === FOUND);
    const missing = [
      ...(await this.write(createTags, todo.filter(wasFound), [this.tag, this.marker(FOUND)])),
      ...(await this.write(
        createTags,
        todo.filter((id) => !wasFound(id)),
        [this.tag, this.marker(ADDED)],
      )),
    ];
    // A rollback may follow at once, and it finds our tags only by reading them.
    await this.observeUntil(() => todo.every((id) => this.markerOn(id) !== undefined || missing.includes(id)));
    return missing;
  }

  /** Makes the tags that were found so far ours, or gives them back. */
  async takeOver(isOurs: boolean): Promise<void> {
    const [from, to] = isOurs ? [FOUND, TAKEN] : [TAKEN, FOUND];
    const ids = this.marked.filter((id) => this.markerOn(id) === from);
    if (ids.length === 0) return;
    const missing = await this.write(createTags, ids, [this.marker(to)]);
    await this.observeUntil(() => ids.every((id) => this.markerOn(id) === to || missing.includes(id)));
  }

  /** Gives up our share in each id. */
  async release(ids: readonly string[]): Promise<void> {
    const ours = ids.filter((id) => this.markerOn(id) !== FOUND);
    // Two owners that leave at once would each leave the tag to the other, unless each says so first.
    const shared = ours.filter((id) => this.hasOtherOwner(id));
    if (shared.length > 0) {
      await this.write(createTags, shared, [this.marker(LEAVING)]);
      await this.observe();
    }
    const last = ours.filter((id) => !this.hasOtherOwner(id));
    await this.write(deleteTags, last, [this.tag, { Key: this.markerKey }]);
    await this.write(
      deleteTags,
      ids.filter((id) => !last.includes(id)),
      [{ Key: this.markerKey }],
    );
    // An owner that arrived just before the delete would otherwise be left without the tag.
    if (last.length > 0) await this.restoreForOthers(last);
  }

  /** Puts the tag back where it is gone but another owner's marker claims it: on these ids, or on any. */
  async restoreForOthers(ids?: readonly string[]): Promise<void> {
    await this.observe();
    const bare = (ids ?? [...this.tags.keys()]).filter(
      (id) => this.hasOtherOwner(id) && !this.tags.get(id)?.has(this.tag.Key),
    );
    await this.write(createTags, bare, [this.tag]);
  }

  private observeUntil(isSettled: () => boolean): Promise<void> {
    return this.session.deadline.pollUntil(() => this.observe(), isSettled);
  }

  /** One missing id fails the whole call, so then it is repeated for the ids that exist. Gives the others. */
  private async write(call: typeof createTags, ids: readonly string[], tags: SomeTags): Promise<string[]> {
    const written = await call(this.session, ids, tags).then(
      () => true,
      absentIf(/^Invalid\w+\.(NotFound|Unavailable)$/),
    );
    if (written) return [];
    const existing = await describeResources(this.session, ids);
    await call(
      this.session,
      ids.filter((id) => existing.has(id)),
      tags,
    );
    return ids.filter((id) => !existing.has(id));
  }

  private marker(Value: string): { Key: string; Value: string } {
    return { Key: this.markerKey, Value };
  }

  private markerOn(id: string): string | undefined {
    return this.tags.get(id)?.get(this.markerKey);
  }

  private markersOn(id: string): [string, string][] {
    return [...(this.tags.get(id) ?? [])].filter(([key]) => key.startsWith(this.markerPrefix));
  }

  private hasOtherOwner(id: string): boolean {
    return this.markersOn(id).some(
      ([key, value]) => key !== this.markerKey && [ADDED, FOUND, TAKEN, NATIVE].includes(value),
    );
  }
}
