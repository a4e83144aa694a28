// What the page says of a file.

const FOUND = { dark: "Dark", haze: "Hazy", both: "Dark and hazy", noise: "Noisy", fine: "Looks fine" };
const found = (task) => FOUND[task] ?? sentence(task);

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function facts({ upload, file }) {
  const size = file.size < 1e6 ? `${Math.ceil(file.size / 1e3)} kB` : `${(file.size / 1e6).toFixed(1)} MB`;
  return upload ? `${upload.width} × ${upload.height}${upload.clip ? " video" : ""} · ${size}` : size;
}

export function detected({ upload, options }) {
  if (!upload) return "";
  if (upload.model) return `Model: ${upload.model}`;
  if (upload.task !== "fine") return `Detected: ${found(upload.task).toLowerCase()}`;
  return options.task === "auto" && !upload.clip ? "Looks fine, so Auto leaves it as it is" : FOUND.fine;
}

export function status({ upload, options, error, progress, notes, cancelled }) {
  if (error) return sentence(error);
  if (!upload) return "Reading…";
  if (progress) return progress.done && progress.total ? advance(progress) : "Restoring…";
  if (cancelled) return "Cancelled";
  const parts = [upload.model ?? (options.task === "auto" ? found(upload.task) : `Set to ${options.task}`)];
  if (options.strength !== 1) parts.push(percent(options.strength));
  if (notes) parts.push(...(notes.length ? notes.map(sentence) : ["Ready"]));
  return parts.join(" · ");
}

export const percent = (share) => `${Math.round(100 * share)}%`;

function advance({ done, total, secondsLeft }) {
  const left = secondsLeft > 90 ? `${Math.round(secondsLeft / 60)} min` : `${Math.max(1, Math.round(secondsLeft))} s`;
  return `${percent(Math.min(done / total, 1))} · ${left} left`;
}
