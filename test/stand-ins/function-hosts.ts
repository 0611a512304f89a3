export { InProcessHost } from './hosts/in-process-host';
export { ProcessHost } from './hosts/process-host';

/** The arguments and environment with which the function starts a program. */
export interface Command {
  args: string[];
  env: Record<string, string>;
}

export interface Invocation {
  code: string;
  environment: Record<string, string>;
  timeoutMs: number;
  event: object;
  log(text: string): void;
  /** Is told when the function starts a native executable, which only a real process can do. */
  onExecutable?(command: Command): void;
}

/** Runs the real bundle. `invoke` resolves to false if the handler threw or was killed, which makes Lambda retry. */
export interface FunctionHost {
  invoke(invocation: Invocation): Promise<boolean>;
  /** Ends every running invocation at once, with the programs that it started. */
  killAll(): void;
  /** Forgets what earlier invocations downloaded, and removes their files. */
  reset(): void;
}
