import type { Architecture } from './node-pool-fields';

// What the name of an EC2 instance family says about it. A name is a series, a generation and options, as in c7gn.

/** Returns `undefined` for a name that does not follow EC2's convention, or that is a CDK token. */
export function architectureOfFamily(family: string): Architecture | undefined {
  if (/^(a1$|[a-z]+\d+g|p\d+e?-gb\d)/.test(family)) return 'arm64';
  return /^(?!mac)[a-z]+-?\d/.test(family) ? 'amd64' : undefined;
}

/** The drivers that a family's accelerators need, as EKS's AMI types name them. The family g4ad has AMD GPUs. */
export function acceleratorOfFamily(family: string): 'NVIDIA' | 'NEURON' | undefined {
  if (/^(inf|trn)\d/.test(family)) return 'NEURON';
  return /^(?!g4ad)(p|g|gr)\d/.test(family) ? 'NVIDIA' : undefined;
}
