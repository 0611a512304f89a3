import * as z from 'zod/mini';
import { roleAssignmentId, roleAssignmentPrefix } from '../../contract/names';
import { type Checks, drifted, ok } from '../../findings';
import type { Harness } from '../api/client';
import { failedWith } from '../api/errors';
import { listAll } from '../api/paging';
import { ABSENT, type HarnessObject, type Observation, present } from '../object';
import type { CredentialSpec } from '../specs';
import { ServiceAccount } from './service-account';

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

/** The service account's role. Its state is every assignment that the account has, including ones added by hand. */
export class RoleAssignment implements HarnessObject<Assignment[]> {
  readonly parent: ServiceAccount;
  readonly outlivesParent = true;
  private readonly principal: { identifier: string; type: string; scopeLevel: string };
  private readonly id: string;

  constructor(
    readonly harness: Harness,
    private readonly spec: CredentialSpec,
  ) {
    this.parent = new ServiceAccount(harness, spec);
    this.principal = { identifier: this.parent.id, type: 'SERVICE_ACCOUNT', scopeLevel: 'account' };
    this.id = roleAssignmentId(this.parent.id, spec.harnessRole, spec.harnessResourceGroup);
  }

  async observe(): Promise<Observation<Assignment[]>> {
    const call = { body: { principalFilter: [this.principal] }, reply: Reply, needs: NEEDS };
    const listed = (await listAll(this.harness, 'POST', `${PATH}/filter`, call)).map((item) => item.roleAssignment);
    // A delete removes whatever is in this list, so the server's filter is applied again here.
    const own = listed.filter(
      ({ principal }) => principal.identifier === this.principal.identifier && principal.type === this.principal.type,
    );
    if (own.length === 0) return ABSENT;
    const isBound = own.some((one) => this.isDeclared(one) && !one.disabled);
    return present(own, [...(isBound ? [] : [this.id]), ...this.outdated(own).map(({ identifier }) => identifier)]);
  }

  async create(): Promise<void> {
    const body = {
      identifier: this.id,
      roleIdentifier: this.spec.harnessRole,
      resourceGroupIdentifier: this.spec.harnessResourceGroup,
      principal: this.principal,
    };
    await this.harness.call('POST', PATH, { body, reply: Reply, needs: NEEDS });
  }

  /** The new role is bound before the old one is removed, so the token is never without one. */
  async update(assignments: Assignment[]): Promise<void> {
    const declared = assignments.filter((one) => this.isDeclared(one));
    await this.delete(declared.filter((one) => one.disabled));
    if (declared.every((one) => one.disabled)) await this.create();
    await this.delete(this.outdated(assignments));
  }

  async delete(assignments: Pick<Assignment, 'identifier'>[]): Promise<void> {
    for (const { identifier } of assignments) {
      await this.harness.call('DELETE', `${PATH}/${encodeURIComponent(identifier)}`, { reply: Reply, needs: NEEDS });
    }
  }

  /** Harness rejects the delete of a missing assignment, so a rejection most likely means that there is none. */
  async deleteUnobserved(): Promise<void> {
    await this.delete([{ identifier: this.id }]).catch((error: unknown) => {
      if (!failedWith(error, 'rejected', 'missing')) throw error;
    });
  }

  checks(observe: () => Promise<Observation>): Checks {
    const binding = `${this.spec.harnessRole} on ${this.spec.harnessResourceGroup}`;
    return { 'role assignment': async () => ((await observe()).upToDate ? ok(binding) : drifted(`not ${binding}`)) };
  }

  private isDeclared({ roleIdentifier, resourceGroupIdentifier }: Assignment): boolean {
    return roleIdentifier === this.spec.harnessRole && resourceGroupIdentifier === this.spec.harnessResourceGroup;
  }

  /** The assignments that we made for an earlier role or resource group. */
  private outdated(assignments: Assignment[]): Assignment[] {
    const prefix = roleAssignmentPrefix(this.parent.id);
    return assignments.filter((one) => one.identifier.startsWith(prefix) && !this.isDeclared(one));
  }
}
