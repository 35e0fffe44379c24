/** The command line or the input is wrong: exit 2. The message has one problem a line, each with its mend. */
export class InputError extends Error {}

/** The command was understood and could not be carried out: exit 1. */
export class Failure extends Error {}
