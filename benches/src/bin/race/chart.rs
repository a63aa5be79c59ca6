//! The rates as bars, a panel for each workload.

use std::path::Path;

use anyhow::Result;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use race::contestant::Contestant;

use crate::standings::Standings;

const WIDTH: i32 = 760;
const NAME_WIDTH: i32 = 130;
const LONGEST_BAR: f64 = 540.0;
const ROW: i32 = 20;
const OURS: RGBColor = RGBColor(0x1f, 0x6f, 0xeb);
const THEIRS: RGBColor = RGBColor(0xaf, 0xb8, 0xc1);

pub fn draw(all: &[Standings], path: &Path) -> Result<()> {
    let rows: usize = all.iter().map(|it| it.peers().count() + 3).sum();
    let page =
        SVGBackend::new(path, (WIDTH as u32, (rows as u32 + 1) * ROW as u32)).into_drawing_area();
    page.fill(&WHITE)?;
    let font = |side| TextStyle::from(("sans-serif", 16)).pos(Pos::new(side, VPos::Center));
    let mut y = ROW;
    for standings in all {
        let title = format!("{}: thousand records a second", standings.workload.name);
        let bold = TextStyle::from(("sans-serif", 17, FontStyle::Bold));
        page.draw_text(&title, &bold.pos(Pos::new(HPos::Left, VPos::Center)), (10, y))?;
        let shown =
            standings.scores.iter().filter(|(who, _)| who.is_peer() || *who == Contestant::Async);
        let mut rates: Vec<_> =
            shown.map(|(who, score)| (who, score.records_per_second / 1e3)).collect();
        rates.sort_by(|a, b| b.1.total_cmp(&a.1));
        for &(who, rate) in &rates {
            y += ROW;
            let end = NAME_WIDTH + (rate / rates[0].1 * LONGEST_BAR) as i32;
            let (name, colour) =
                if who.is_peer() { (who.name(), THEIRS) } else { ("franker".into(), OURS) };
            page.draw_text(&name, &font(HPos::Right), (NAME_WIDTH - 8, y))?;
            page.draw(&Rectangle::new([(NAME_WIDTH, y - 7), (end, y + 7)], colour.filled()))?;
            page.draw_text(&format!("{rate:.0}"), &font(HPos::Left), (end + 6, y))?;
        }
        y += 2 * ROW;
    }
    Ok(page.present()?)
}
