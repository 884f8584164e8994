// Keeps the alarm working on the login page.

import { pollWithoutLogin } from "./alarm.js";

pollWithoutLogin();
