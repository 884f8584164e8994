// The browser phone, which calls the assistant or takes over a live call by WebRTC.

import { post, showNotice } from "./request.js";

const [bar, status, mute] = ["call", "call-status", "mute"].map((id) => document.getElementById(id));
const speaker = new Audio();
let call = null;

export const isOnACall = () => call !== null;

function end(words) {
  if (!call) return;
  const { peer, microphone } = call;
  call = null;
  bar.hidden = true;
  if (words) showNotice(words);
  // The goodbye must be sent before the connection closes.
  setTimeout(() => {
    peer.close();
    microphone?.getTracks().forEach((track) => track.stop());
  }, 500);
}

export function press(key) {
  if (call?.channel.readyState === "open") call.channel.send(key);
}

/** To the assistant, or with a call's id to take that call over. */
export async function ring(callId) {
  if (call) return showNotice("Hang up first.");
  if (!navigator.mediaDevices) return showNotice("A browser allows the microphone only over HTTPS, or on this machine.");
  const peer = new RTCPeerConnection();
  const mine = (call = { peer, channel: peer.createDataChannel("keys") });
  const endMine = (words) => call === mine && end(words);
  status.textContent = "Connecting…";
  mute.setAttribute("aria-pressed", false);
  bar.hidden = false;
  try {
    mine.microphone = await navigator.mediaDevices.getUserMedia({ audio: true });
  } catch {
    return endMine("The microphone could not be used. Allow it for this site.");
  }
  if (call !== mine) return mine.microphone.getTracks().forEach((track) => track.stop());
  peer.addTrack(mine.microphone.getAudioTracks()[0]);
  peer.ontrack = ({ track }) => {
    speaker.srcObject = new MediaStream([track]);
    speaker.play();
  };
  mine.channel.onmessage = ({ data }) => endMine(data === "bye" ? "The call has ended." : data);
  mine.channel.onclose = () => endMine("The call has ended.");
  peer.onconnectionstatechange = () => {
    if (peer.connectionState === "connected") status.textContent = callId ? "You have the call." : "Connected to the assistant.";
    if (peer.connectionState === "failed") endMine("The audio could not reach the clinic's server.");
  };
  await peer.setLocalDescription();
  const answer = await post("/api/phone", { sdp: peer.localDescription.sdp, call_id: callId });
  if (!answer) return endMine();
  await peer.setRemoteDescription({ type: "answer", sdp: answer.sdp });
}

document.getElementById("hang-up").onclick = () => {
  press("bye");
  end("The call has ended.");
};
mute.onclick = () => {
  const [track] = call.microphone.getAudioTracks();
  track.enabled = !track.enabled;
  mute.setAttribute("aria-pressed", !track.enabled);
};
addEventListener("beforeunload", (event) => call && event.preventDefault());
