import { chromium } from 'playwright-core';
import { executableOf } from './support/browsers.js';

export const launchChromium = () =>
  chromium.launch({ executablePath: executableOf('chromium'), args: ['--disable-gpu', '--disable-quic'] });
