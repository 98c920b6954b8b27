//! Draws a dot plot as SVG or PNG. The dots are a bitmap in both, so the file's size does not
//! grow with the number of matches. The font is built in, so the bytes are the same everywhere.

use std::error::Error;
use std::io::{self, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

/// The side of the square of dots. This and the other sizes are in points: SVG's pixels.
pub const SIDE: usize = 800;
const LEFT: usize = 90;
const BOTTOM: usize = 100;
/// A PNG has this many pixels to a point.
const PNG_SCALE: usize = 2;
const FONT: &str = "sans-serif";
const TEXT_SIZE: usize = 18;
const NAME_SIZE: usize = 14;
const LONGEST_NAME: usize = 20;

/// Okabe and Ito's blue and vermilion, which stay apart under every kind of colour blindness.
const STRAND_COLOURS: [RGBColor; 2] = [RGBColor(0, 114, 178), RGBColor(213, 94, 0)];
/// Each shade's share of the full colour, in percent.
const TINTS: [usize; SHADES] = [45, 70, 100];
pub const SHADES: usize = 3;

type Outcome = Result<(), Box<dyn Error + Send + Sync>>;

/// The kind of image file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum ImageFormat {
    /// Text and axes as vectors, and the dots as a bitmap
    Svg,
    /// A bitmap
    Png,
}

/// The strongest match in one cell of the plot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dot {
    pub is_reverse: bool,
    /// Below [`SHADES`]; higher is stronger.
    pub shade: u8,
}

/// Some records, end to end.
pub struct Axis {
    pub title: String,
    pub names: Vec<String>,
    /// Where each record begins, and then where another would.
    pub starts: Vec<u64>,
    /// The number of dots along the axis; at most [`SIDE`].
    pub cells: usize,
}

impl Axis {
    pub fn length(&self) -> u64 {
        self.starts[self.names.len()]
    }

    /// The room beside the square, for the names of the records.
    fn margin(&self) -> usize {
        let longest = self.marks().1.iter().map(|(_, name)| name.chars().count()).max().unwrap_or(0);
        30 + longest.min(LONGEST_NAME) * NAME_SIZE * 3 / 5
    }

    fn point(&self, position: u64) -> usize {
        (position * SIDE as u64 / self.length()) as usize
    }

    /// The points of the borders between records, and the middle and name of each record. Where
    /// records crowd, only those that can be told apart.
    fn marks(&self) -> (Vec<usize>, Vec<(usize, &str)>) {
        let (mut borders, mut names) = (Vec::new(), Vec::<(usize, &str)>::new());
        for (ends, name) in self.starts.windows(2).zip(&self.names).filter(|_| self.names.len() > 1) {
            let (start, end) = (self.point(ends[0]), self.point(ends[1]));
            if end - start >= 4 {
                borders.extend([start, end]);
                let middle = start.midpoint(end);
                names.extend(
                    names.last().is_none_or(|last| middle >= last.0 + NAME_SIZE).then_some((middle, &**name)),
                );
            }
        }
        borders.dedup();
        borders.retain(|border| (1..SIDE).contains(border));
        (borders, names)
    }
}

/// A dot plot, ready to be drawn.
pub struct Plot {
    pub(crate) x: Axis,
    pub(crate) y: Axis,
    /// Row by row from the bottom.
    pub(crate) dots: Vec<Option<Dot>>,
    pub(crate) is_nucleotide: bool,
    /// What a dot stands for.
    pub(crate) caption: String,
}

impl Plot {
    /// Writes the picture as a whole file.
    pub fn write(&self, out: &mut dyn Write, format: ImageFormat) -> crate::error::Result<()> {
        let registered = plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular());
        assert!(registered.is_ok(), "the built-in font is valid");
        let mut file = Vec::new();
        let drawn = match format {
            ImageFormat::Svg => self.write_svg(&mut file),
            ImageFormat::Png => self.write_png(&mut file),
        };
        drawn
            .map_err(io::Error::other)
            .and_then(|()| out.write_all(&file))
            .map_err(crate::error::Error::Output)
    }

    /// The margin above the square, and the picture's width and height.
    fn layout(&self) -> (usize, usize, usize) {
        let top = self.x.margin();
        (top, LEFT + SIDE + self.y.margin(), top + SIDE + BOTTOM)
    }

    /// The colour of a point of the square, counted from its top left, as a place in the [`palette`].
    fn colour_at(&self, x: usize, y: usize) -> u8 {
        let dot = |(x, y): (usize, usize)| {
            self.dots[(SIDE - 1 - y) * self.y.cells / SIDE * self.x.cells + x * self.x.cells / SIDE]
        };
        // Long exact matches are drawn wider, so that the lines of a genome stand out.
        let is_bold = |dot: &Dot| self.is_nucleotide && usize::from(dot.shade) == SHADES - 1;
        let near = [(x, y), (x.saturating_sub(1), y), (x, y.saturating_sub(1))];
        let shown = near.into_iter().filter_map(dot).find(is_bold).or(dot((x, y)));
        shown.map_or(0, |dot| 1 + u8::from(dot.is_reverse) * SHADES as u8 + dot.shade)
    }

    fn write_svg(&self, out: &mut Vec<u8>) -> Outcome {
        let (top, width, height) = self.layout();
        let (mut bitmap, mut svg) = (Vec::new(), String::new());
        let mut encoder = png::Encoder::new(&mut bitmap, SIDE as u32, SIDE as u32);
        encoder.set_color(png::ColorType::Indexed);
        encoder.set_palette(palette().concat());
        encode(encoder, &(0..SIDE * SIDE).map(|i| self.colour_at(i % SIDE, i / SIDE)).collect::<Vec<_>>())?;
        self.annotate(
            SVGBackend::with_string(&mut svg, (width as u32, height as u32)).into_drawing_area(),
            1,
        )?;
        // The dots go first, under the lines.
        let (opening, rest) = svg.split_once('\n').ok_or("the SVG has no opening tag")?;
        writeln!(out, "{opening}\n<rect width=\"{width}\" height=\"{height}\" fill=\"white\"/>")?;
        write!(out, "<image x=\"{LEFT}\" y=\"{top}\" width=\"{SIDE}\" height=\"{SIDE}\" ")?;
        write!(out, "image-rendering=\"optimizeSpeed\" xmlns:xlink=\"http://www.w3.org/1999/xlink\" ")?;
        Ok(write!(out, "xlink:href=\"data:image/png;base64,{}\"/>\n{rest}", BASE64_STANDARD.encode(bitmap))?)
    }

    fn write_png(&self, out: &mut Vec<u8>) -> Outcome {
        let (top, width, height) = self.layout();
        let (width, height, palette) = (PNG_SCALE * width, PNG_SCALE * height, palette());
        let mut pixels = vec![palette[0]; width * height];
        for (y, row) in pixels.chunks_mut(width).skip(PNG_SCALE * top).take(PNG_SCALE * SIDE).enumerate() {
            for (x, point) in row.chunks_mut(PNG_SCALE).skip(LEFT).take(SIDE).enumerate() {
                point.fill(palette[usize::from(self.colour_at(x, y / PNG_SCALE))]);
            }
        }
        let size = (width as u32, height as u32);
        self.annotate(
            BitMapBackend::with_buffer(pixels.as_flattened_mut(), size).into_drawing_area(),
            PNG_SCALE,
        )?;
        let mut encoder = png::Encoder::new(out, size.0, size.1);
        encoder.set_color(png::ColorType::Rgb);
        encode(encoder, pixels.as_flattened())
    }

    /// Draws all but the dots, at `scale` pixels to a point.
    fn annotate<B: DrawingBackend<ErrorType: 'static>>(
        &self,
        area: DrawingArea<B, Shift>,
        scale: usize,
    ) -> Outcome {
        let (top, width, height) = self.layout();
        let px = |points: usize| (points * scale) as i32;
        let at = |x: usize, y: usize| (px(x), px(y));
        let font = |size: usize| TextStyle::from((FONT, px(size)));
        let from_left = |size: usize| font(size).pos(Pos::new(HPos::Left, VPos::Center));
        let [(x_unit, x_title), (y_unit, y_title)] = [&self.x, &self.y].map(|axis| self.unit_and_title(axis));
        let mut chart = ChartBuilder::on(&area)
            .margin_top(px(top))
            .margin_right(px(width - LEFT - SIDE))
            .margin_left(px(10))
            .margin_bottom(px(BOTTOM - 55))
            .y_label_area_size(px(LEFT - 10))
            .x_label_area_size(px(55))
            .build_cartesian_2d(0..self.x.length(), 0..self.y.length())?;
        (chart.configure_mesh().disable_mesh().label_style(font(TEXT_SIZE)).set_all_tick_mark_size(px(5)))
            .axis_style(BLACK.stroke_width(scale as u32))
            .x_label_formatter(&|&position| (position as f64 / x_unit).to_string())
            .y_label_formatter(&|&position| (position as f64 / y_unit).to_string())
            .x_desc(x_title)
            .y_desc(y_title)
            .draw()?;

        let (right, bottom, grey) = (LEFT + SIDE, top + SIDE, BLACK.mix(0.25).stroke_width(scale as u32));
        let [(x_borders, x_names), (y_borders, y_names)] = [&self.x, &self.y].map(Axis::marks);
        for x in x_borders.into_iter().chain([SIDE]) {
            area.draw(&PathElement::new([at(LEFT + x, top), at(LEFT + x, bottom)], grey))?;
        }
        for y in y_borders.into_iter().chain([SIDE]) {
            area.draw(&PathElement::new([at(LEFT, bottom - y), at(right, bottom - y)], grey))?;
        }
        for (x, name) in x_names {
            let upwards = from_left(NAME_SIZE).transform(FontTransform::Rotate270);
            area.draw_text(&label(name, LONGEST_NAME), &upwards, at(LEFT + x, top - 6))?;
        }
        for (y, name) in y_names {
            area.draw_text(&label(name, LONGEST_NAME), &from_left(NAME_SIZE), at(right + 6, bottom - y))?;
        }

        let line = height - 25;
        area.draw_text(&self.caption, &from_left(TEXT_SIZE), at(LEFT, line))?;
        let strands = [(right - 290, "same strand"), (right - 145, "opposite strand")];
        for ((x, strand), colour) in strands.into_iter().zip(STRAND_COLOURS).filter(|_| self.is_nucleotide) {
            area.draw(&Rectangle::new([at(x, line - 2), at(x + 20, line + 2)], colour.filled()))?;
            area.draw_text(strand, &from_left(TEXT_SIZE), at(x + 26, line))?;
        }
        Ok(area.present()?)
    }

    /// The positions in one unit of an axis, and its title with that unit.
    fn unit_and_title(&self, axis: &Axis) -> (f64, String) {
        let (unit, name) = match axis.length() {
            _ if !self.is_nucleotide => (1.0, "residues"),
            ..10_000 => (1.0, "bp"),
            10_000..1_000_000 => (1e3, "kbp"),
            _ => (1e6, "Mbp"),
        };
        (unit, format!("{} ({name})", label(&axis.title, 70)))
    }
}

/// White, then the shades of each strand.
fn palette() -> Vec<[u8; 3]> {
    let tinted = |RGBColor(r, g, b): RGBColor, tint| {
        [r, g, b].map(|c| 255 - (usize::from(255 - c) * tint / 100) as u8)
    };
    let shades = STRAND_COLOURS.into_iter().flat_map(|colour| TINTS.map(|tint| tinted(colour, tint)));
    [[255; 3]].into_iter().chain(shades).collect()
}

fn encode(mut encoder: png::Encoder<&mut Vec<u8>>, pixels: &[u8]) -> Outcome {
    // Flat colours compress best as they are.
    encoder.set_filter(png::Filter::NoFilter);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    Ok(writer.finish()?)
}

/// `text` in at most `longest` characters, without those that XML forbids. Both ends are kept,
/// since the names of contigs differ at the end.
fn label(text: &str, longest: usize) -> String {
    let is_allowed = |c: char| !c.is_control() && !matches!(c, '\u{fffe}' | '\u{ffff}');
    let mut characters: Vec<_> = text.chars().map(|c| if is_allowed(c) { c } else { '\u{fffd}' }).collect();
    if characters.len() > longest {
        characters.splice(longest / 2 - 1..characters.len() - longest / 2, ['…']);
    }
    characters.into_iter().collect()
}
