import * as z from 'zod/mini';
import { digest } from '../../contract/digest';
import type { Harness } from '../api/client';
import { failedWith } from '../api/errors';
import { listAll } from '../api/paging';
import type { HarnessObject } from './converge';

const PATH = '/authz/api/roleassignments';
const NEEDS = 'the right to assign this role to service accounts';

const Assignment = z.object({
  identifier: z.string(),
  roleIdentifier: z.string(),
  resourceGroupIdentifier: z.string(),
  disabled: z.nullish(z.boolean()),
  principal: z.object({ identifier: z.string(), type: z.string() }),
});
type Assignment = z.output<typeof Assignment>;
const Reply = z.object({ roleAssignment: Assignment });

/** All the roles of the service account. The declared one must be among them, and none that we bound before. */
export class RoleAssignments implements HarnessObject<Assignment[]> {
  private readonly principal: { identifier: string; type: string; scopeLevel: string };

  constructor(
    readonly harness: Harness,
    serviceAccountId: string,
    private readonly declared: { role: string; resourceGroup: string },
  ) {
    this.principal = { identifier: serviceAccountId, type: 'SERVICE_ACCOUNT', scopeLevel: 'account' };
  }

  async observe(): Promise<Assignment[] | undefined> {
    const call = { body: { principalFilter: [this.principal] }, reply: Reply, needs: NEEDS };
    const listed = (await listAll(this.harness, 'POST', `${PATH}/filter`, call)).map((item) => item.roleAssignment);
    // These get deleted, so the server's filter is not taken on trust.
    const own = listed.filter(
      ({ principal }) => principal.identifier === this.principal.identifier && principal.type === this.principal.type,
    );
    return own.length > 0 ? own : undefined;
  }

  matches(assignments: Assignment[]): boolean {
    return assignments.some((one) => this.isDeclared(one) && !one.disabled) && this.outdated(assignments).length === 0;
  }

  async create(): Promise<Assignment[]> {
    const { role, resourceGroup } = this.declared;
    const body = {
      identifier: this.declaredId,
      roleIdentifier: role,
      resourceGroupIdentifier: resourceGroup,
      principal: this.principal,
    };
    return [(await this.harness.call('POST', PATH, { body, reply: Reply, needs: NEEDS })).roleAssignment];
  }

  /** The new role is bound before the old one goes, so the token is never without one. */
  async update(assignments: Assignment[]): Promise<Assignment[]> {
    const declared = assignments.filter((one) => this.isDeclared(one));
    await this.delete(declared.filter((one) => one.disabled));
    const bound = declared.some((one) => !one.disabled) ? declared : await this.create();
    await this.delete(this.outdated(assignments));
    return bound;
  }

  async delete(assignments: Pick<Assignment, 'identifier'>[]): Promise<void> {
    for (const { identifier } of assignments) {
      await this.harness.call('DELETE', `${PATH}/${encodeURIComponent(identifier)}`, { reply: Reply, needs: NEEDS });
    }
  }

  /** For a key that may not list assignments. A refusal then most likely means that there is none. */
  async deleteDeclaredUnseen(): Promise<void> {
    await this.delete([{ identifier: this.declaredId }]).catch((error: unknown) => {
      if (!failedWith(error, 'rejected', 'missing')) throw error;
    });
  }

  private get declaredId(): string {
    return `${this.principal.identifier}_${digest(8, this.declared.role, this.declared.resourceGroup)}`;
  }

  private isDeclared(assignment: Assignment): boolean {
    return (
      assignment.roleIdentifier === this.declared.role &&
      assignment.resourceGroupIdentifier === this.declared.resourceGroup
    );
  }

  private outdated(assignments: Assignment[]): Assignment[] {
    return assignments.filter(
      (one) => one.identifier.startsWith(`${this.principal.identifier}_`) && !this.isDeclared(one),
    );
  }
}
