// The webcam, as square JPEG frames.

import { $ } from "./api.js";

const SIDE = 256;
const video = $("#camera");

export const isOn = () => Boolean(video.srcObject);

export async function start() {
  if (isOn()) return;
  if (!navigator.mediaDevices) throw new Error("Browsers allow the webcam only on localhost or over HTTPS.");
  video.srcObject = await navigator.mediaDevices.getUserMedia({ video: true }).catch((error) => {
    throw new Error(`The webcam cannot be used: ${error.message}. You can still add picture files.`);
  });
  video.hidden = false;
  $("#asked").hidden = true;
  $("#toggle-camera").textContent = "Stop webcam";
  await video.play();
}

export function stop() {
  video.srcObject?.getTracks().forEach((track) => track.stop());
  video.srcObject = null;
  video.hidden = true;
  $("#toggle-camera").textContent = "Start webcam";
}

export function frame() {
  const canvas = Object.assign(document.createElement("canvas"), { width: SIDE, height: SIDE });
  const side = Math.min(video.videoWidth, video.videoHeight);
  const [left, top] = [(video.videoWidth - side) / 2, (video.videoHeight - side) / 2];
  canvas.getContext("2d").drawImage(video, left, top, side, side, 0, 0, SIDE, SIDE);
  return new Promise((done) => canvas.toBlob(done, "image/jpeg", 0.9));
}

export const pause = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
