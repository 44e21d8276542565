//! Real Chromium, for bots and for the people who take over or teach.
