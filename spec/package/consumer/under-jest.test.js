import { declareTests } from './harness.js';

declareTests(it);
