import { it } from 'node:test';
import { declareTests } from './harness.js';

declareTests(it);
