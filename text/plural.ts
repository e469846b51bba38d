/** Counts in messages. */

/** "1 row" and "2 rows". The words may go on to a verb: `plural(count, "date was", "dates were")`. */
export const plural = (count: number, one: string, many = `${one}s`): string => `${count} ${count === 1 ? one : many}`;
