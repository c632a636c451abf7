// Talks to the PC.

import { language, t } from "./words.js";

/** Throws an Error with the server's words, and its `status` if it answered. */
export async function api(method, path, body, timeoutS = 60) {
  const isJson = body !== undefined && !(body instanceof Blob);
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), timeoutS * 1000);
  let response, answer;
  try {
    response = await fetch(path, {
      method,
      headers: { "Accept-Language": language, ...(isJson && { "Content-Type": "application/json" }) },
      body: isJson ? JSON.stringify(body) : body,
      signal: abort.signal,
    });
    answer = response.status === 204 ? null : await response.json();
  } catch {
    throw new Error(t("Sin conexión con la computadora de la tienda.", "The shop's PC does not answer."));
  } finally {
    clearTimeout(timer);
  }
  if (!response.ok) throw Object.assign(new Error(answer.detail), { status: response.status });
  return answer;
}

export const get = (path) => api("GET", path, undefined, 10);
export const post = (path, body) => api("POST", path, body);
export const query = (values) => `?${new URLSearchParams(Object.entries(values).filter(([, value]) => value))}`;
export const pause = (seconds) => new Promise((resolve) => setTimeout(resolve, seconds * 1000));

/** Calls `step` again and again, for as long as `element` is on the page. */
export async function whileShown(element, everyS, step, onError = () => {}) {
  do {
    try {
      if (!document.hidden) await step();
    } catch (error) {
      if (error.status === 401) return location.assign("/signin");
      onError(error);
    }
    await pause(everyS);
  } while (element.isConnected);
}
