import '@angular/compiler';
import { ErrorHandler, PLATFORM_ID } from '@angular/core';
import { TestBed } from '@angular/core/testing';
import { BrowserTestingModule } from '@angular/platform-browser/testing';
import { platformServer, ServerModule } from '@angular/platform-server';

/** Angular's TestBed on the server's DOM, zoneless, posing as a browser. Gives what reaches the ErrorHandler. */
export function useTestBed() {
  const errors: unknown[] = [];
  before(() => TestBed.initTestEnvironment([BrowserTestingModule, ServerModule], platformServer()));
  after(() => TestBed.resetTestEnvironment());
  beforeEach(() => {
    errors.length = 0;
    TestBed.resetTestingModule().configureTestingModule({
      providers: [
        { provide: PLATFORM_ID, useValue: 'browser' },
        { provide: ErrorHandler, useValue: { handleError: (error: unknown) => errors.push(error) } },
      ],
    });
  });
  afterEach(() => void TestBed.resetTestingModule());
  return errors;
}
