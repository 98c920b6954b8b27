//! `seqwave dotplot`: where the dots are, and what the files hold.

mod common;

use base64::prelude::{BASE64_STANDARD, Engine};
use common::{Folder, example};

const SIDE: usize = 800;

fn random_text(seed: u64, letters: &[u8], length: usize) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..length).map(|_| char::from(*random.choice(letters).unwrap())).collect()
}

/// The second quarter of `b.fa` is inverted, and its last quarter is new.
fn genomes() -> Folder {
    let a = random_text(1, b"ACGT", 8000);
    let complement = |base| char::from(b"TGCA"["ACGT".find(base).unwrap()]);
    let inverted: String = a[2000..4000].chars().rev().map(complement).collect();
    let folder = Folder::new();
    folder.write("a.fa", format!(">first\n{}\n>second\n{}\n", &a[..5000], &a[5000..]));
    let new = random_text(2, b"ACGT", 2000);
    folder.write("b.fa", format!(">left\n{}\n>right\n{inverted}{}{new}\n", &a[..2000], &a[4000..6000]));
    folder
}

fn decode(file: &[u8]) -> (png::OutputInfo, Vec<u8>) {
    let mut decoder = png::Decoder::new(std::io::Cursor::new(file));
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut reader = decoder.read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    (reader.next_frame(&mut pixels).unwrap(), pixels)
}

/// The blue and the vermilion points in an SVG's square, from its bottom left.
fn dots(svg: &str) -> [Vec<(usize, usize)>; 2] {
    let data = svg.split("base64,").nth(1).unwrap().split('"').next().unwrap();
    let (_, pixels) = decode(&BASE64_STANDARD.decode(data).unwrap());
    [std::cmp::Ordering::Less, std::cmp::Ordering::Greater].map(|red_to_blue| {
        let points = pixels.chunks(3).enumerate().filter(|(_, rgb)| rgb[0].cmp(&rgb[2]) == red_to_blue);
        points.map(|(i, _)| (i % SIDE, SIDE - 1 - i / SIDE)).collect()
    })
}

#[test]
fn strands_lie_where_they_should_on_every_back_end() {
    let svg = genomes().everywhere("seqwave dotplot a.fa b.fa -l 20 -o - --format svg {engine}");
    let [forward, reverse] = dots(&svg);
    assert!(forward.iter().all(|&(x, y)| x.abs_diff(y) <= 2 && (x <= 202 || (398..=602).contains(&x))));
    assert!(reverse.iter().all(|&(x, y)| (x + y).abs_diff(599) <= 2 && (198..=402).contains(&x)));
    assert!((0..200).chain(400..600).all(|x| forward.contains(&(x, x))));
    assert!((200..400).all(|x| reverse.contains(&(x, 599 - x))));
    for text in ["first", "second", "left", "right", "a.fa, 2 records (bp)", "opposite strand"] {
        assert!(svg.contains(text), "{text}");
    }
}

#[test]
fn rna_and_lower_case_draw_the_same() {
    let folder = genomes();
    let plot = |b: &str| dots(&folder.stdout(&format!("{b} | seqwave dotplot a.fa - -o - --format svg")));
    assert!(plot("sed '/>/!y/ACGT/acgu/' b.fa | gzip") == plot("cat b.fa"));
}

#[test]
fn a_repeat_in_a_protein_is_a_second_diagonal() {
    let domain = random_text(3, b"ACDEFGHIKLMNPQRSTVWY", 400);
    let folder = Folder::new();
    folder.write("a.fa", format!(">twice\n{domain}{domain}\n"));
    let [blue, other] = dots(&folder.stdout("seqwave dotplot a.fa a.fa --threshold 70 -o - --format svg"));
    assert!(other.is_empty() && blue.iter().all(|&(x, y)| x.abs_diff(y) % 400 == 0));
    assert_eq!(blue.len(), 780 + 2 * 380);
}

#[test]
fn millions_of_matches_give_a_small_file() {
    let folder = Folder::new();
    folder.write("a.fa", format!(">a\n{}\n", random_text(4, b"ACGT", 100_000)));
    for name in ["plot.svg", "plot.PNG"] {
        let (_, report) = folder.succeeds(&format!("seqwave dotplot a.fa a.fa -l 6 -o {name} -v"));
        let matches = report.lines().find_map(|line| line.strip_prefix("seqwave: matches: ")).unwrap();
        assert!(matches.parse::<usize>().unwrap() > 3_000_000);
        assert!(folder.path(name).metadata().unwrap().len() < 500_000);
    }
}

#[test]
fn a_png_holds_dots_and_text() {
    let folder = Folder::new();
    folder.stdout(&format!("seqwave dotplot {0} {0} -o plot.png", example("queries.fa").display()));
    let (info, pixels) = decode(&std::fs::read(folder.path("plot.png")).unwrap());
    let count = |pixels: &[u8], colour: [u8; 3]| pixels.chunks(3).filter(|&pixel| pixel == colour).count();
    assert!(count(&pixels, [0, 114, 178]) > 2 * SIDE);
    assert!(count(&pixels[pixels.len() - 80 * info.line_size..], [0; 3]) > 500, "the caption is missing");
}

#[test]
fn names_stay_text() {
    let folder = Folder::new();
    let long = "n".repeat(10_000);
    folder.write("a.fa", [b"><b>&\"\x01\xff\nMKVLEW\n>empty\n>", long.as_bytes(), b"\nMKVLEW\n"].concat());
    let svg = folder.stdout("seqwave dotplot a.fa a.fa -o - --format svg");
    assert!(
        svg.contains("&lt;b&gt;&amp;&quot;\u{fffd}\u{fffd}") && !svg.contains("<b>") && svg.contains("nn…nn")
    );
    folder.stdout("seqwave dotplot a.fa a.fa -o plot.png");
}

#[test]
fn the_smallest_inputs_are_drawn() {
    let folder = Folder::new();
    for sequence in ["A", "W", "NNNN"] {
        folder.write("a.fa", format!(">a\n{sequence}\n"));
        folder.stdout("seqwave dotplot a.fa a.fa -o plot.svg && seqwave dotplot a.fa a.fa -o plot.png");
    }
}

#[test]
fn mistakes_are_named() {
    let folder = genomes();
    folder.write("empty.fa", ">nothing\n").write("p.fa", ">p\nMKVLE\n");
    folder.write("huge.fa", format!(">huge\n{}\n", "MKVLE".repeat(100_000)));
    for (arguments, message) in [
        ("a.fa b.fa -o plot.jpg", "must end in .svg or .png"),
        ("a.fa p.fa -o plot.svg", "a.fa holds nucleotides and p.fa proteins"),
        ("a.fa empty.fa -o plot.svg", "empty.fa: there are no sequences"),
        ("a.fa b.fa --window 9 -o plot.svg", "are for proteins"),
        ("a.fa b.fa -l 0 -o plot.svg", "minimum length"),
        ("p.fa p.fa --window 0 -o plot.svg", "from 1 to 250"),
        ("huge.fa huge.fa -o plot.svg", "limited to"),
    ] {
        let error = folder.error(&format!("seqwave dotplot {arguments}"));
        assert!(error.contains(message) && !folder.path("plot.svg").exists(), "{error}");
    }
}
