// Sends a phone's sound and pictures in plain requests: iOS refuses WebSockets on an untrusted certificate.

import { api, pause } from "./api.js";

const MOST_BLOCKS = 100; // ten seconds of sound wait out a gap in the Wi-Fi
const BLOCKS_AT_ONCE = 20;
const MOST_PX = 1280;
const STALLED_S = 6;

async function sendSound(session, stream) {
  const context = (session.context = new AudioContext());
  const blocks = [];
  let wake = () => {};
  await context.audioWorklet.addModule("/static/capture.js");
  const capture = new AudioWorkletNode(context, "capture", { channelCount: 1, channelCountMode: "explicit" });
  capture.port.onmessage = ({ data }) => {
    if (blocks.push(data) > MOST_BLOCKS) blocks.shift();
    session.heardAt = performance.now();
    wake();
  };
  context.createMediaStreamSource(stream).connect(capture).connect(context.destination);
  while (session.isOn) {
    if (!blocks.length) {
      context.resume();
      await Promise.race([new Promise((resolve) => (wake = resolve)), pause(1)]);
      continue;
    }
    const taken = blocks.splice(0, BLOCKS_AT_ONCE);
    if (!(await session.send(`/api/phone/sound?rate=${context.sampleRate}`, new Blob(taken)))) {
      blocks.unshift(...taken);
      blocks.splice(0, blocks.length - MOST_BLOCKS);
    }
  }
}

async function sendPictures(session, stream, video, fps) {
  const [canvas, [track]] = [document.createElement("canvas"), stream.getVideoTracks()];
  video.srcObject = new MediaStream([track]);
  await video.play();
  while (session.isOn) {
    const turn = pause(1 / fps);
    // A locked phone keeps its last frame, which would pass for a calm shop.
    if (!document.hidden && !track.muted && video.videoWidth && !video.paused) {
      const scale = Math.min(1, MOST_PX / Math.max(video.videoWidth, video.videoHeight));
      Object.assign(canvas, { width: scale * video.videoWidth, height: scale * video.videoHeight });
      canvas.getContext("2d").drawImage(video, 0, 0, canvas.width, canvas.height);
      await session.send("/api/phone/picture", await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.8)));
    } else if (!document.hidden && video.paused) await video.play();
    await turn;
  }
}

/** Returns when the devices have stopped and need opening again. `onResult` gets each request's error, or null. */
export async function stream({ fps, sound }, video, onResult) {
  const media = await navigator.mediaDevices.getUserMedia({
    // The browser's voice filters would remove screams and breaking glass.
    audio: sound && { echoCancellation: false, noiseSuppression: false, autoGainControl: false },
    video: fps > 0 && { facingMode: "environment", width: { ideal: 1280 }, height: { ideal: 720 } },
  });
  const session = {
    isOn: true,
    heardAt: performance.now(),
    async send(path, body) {
      try {
        await api("POST", path, body, 5);
        onResult(null);
        return true;
      } catch (error) {
        onResult(error);
        if ([401, 404].includes(error.status)) throw error;
        await pause(1);
        return error.status >= 400 && error.status !== 429;
      }
    },
  };
  async function watch() {
    const isStalled = () => sound && performance.now() - session.heardAt > 1000 * STALLED_S;
    while (session.isOn && media.getTracks().every((track) => track.readyState === "live") && !isStalled()) await pause(1);
  }
  try {
    await Promise.race([watch(), ...(sound ? [sendSound(session, media)] : []), ...(fps ? [sendPictures(session, media, video, fps)] : [])]);
  } finally {
    session.isOn = false;
    session.context?.close();
    for (const track of media.getTracks()) track.stop();
  }
}
