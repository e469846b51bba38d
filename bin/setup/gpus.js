/** The NVIDIA cards that this process may use, as their driver lists them. */
import { spawnSync } from "node:child_process";
import { findProgram } from "./programs.js";

/**
 * Ids for CUDA_VISIBLE_DEVICES. Where there are none, `obstacle` gives the cause and a remedy, and `isFault` tells a
 * driver that fails from a machine that has no card or was told to use none.
 * @returns {{ gpus: string[], obstacle?: string, isFault?: boolean }}
 */
export function findGpus() {
  const smi = findProgram("nvidia-smi");
  if (!smi) return { gpus: [], obstacle: "there is no nvidia-smi on PATH. Use a machine with a card and its driver" };

  const visible = process.env.CUDA_VISIBLE_DEVICES;
  const listing = spawnSync(smi, ["--list-gpus"], { encoding: "utf8", timeout: 60_000 });
  const cards = [...(listing.stdout ?? "").matchAll(/^GPU .*\(UUID: (\S+)\)/gm)].map((match) => match[1]);
  if (listing.status !== 0 || cards.length === 0) {
    const said = listing.error?.message ?? `${listing.stdout}${listing.stderr}`.trim().split("\n")[0];
    return { gpus: [], obstacle: `nvidia-smi says "${said}". Repair the NVIDIA driver`, isFault: true };
  }
  // CUDA and nvidia-smi may number the cards differently, but they agree on UUIDs.
  if (visible === undefined) return { gpus: cards };

  // As in CUDA, the list ends at the first entry that names no card.
  const ids = visible.split(",").map((id) => id.trim());
  const end = ids.findIndex((id) => (/^\d+$/.test(id) ? Number(id) >= cards.length : !/^(GPU|MIG)-/.test(id)));
  const gpus = end === -1 ? ids : ids.slice(0, end);
  if (gpus.length > 0) return { gpus };
  return {
    gpus,
    obstacle: `CUDA_VISIBLE_DEVICES="${visible}" names none of the ${cards.length} here. Change or unset it`,
    isFault: visible !== "" && visible !== "-1",
  };
}
