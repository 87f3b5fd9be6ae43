//! Walks through an XML document, which must be whole.

use std::io::BufRead;

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion, escape};

/// One step through a document. An empty element has a start and an end too.
pub enum XmlEvent<'a> {
    Start(XmlTag<'a>),
    Text(&'a str),
    End,
}

pub struct XmlTag<'a>(BytesStart<'a>);

impl XmlTag<'_> {
    pub fn name(&self) -> &str {
        self.0.local_name().into_inner()
    }

    pub fn attribute(&self, name: &str) -> Option<String> {
        let found = self.0.try_get_attribute(name).ok()??;
        Some(found.normalized_value(XmlVersion::default()).ok()?.into_owned())
    }
}

pub fn walk(xml: impl BufRead, mut each: impl FnMut(XmlEvent)) -> Result<(), String> {
    let mut reader = Reader::from_reader(xml);
    reader.config_mut().expand_empty_elements = true;
    let (mut buffer, mut depth) = (Vec::new(), 0_usize);
    loop {
        buffer.clear();
        match reader.read_event_into(&mut buffer).map_err(|error| error.to_string())? {
            Event::Start(tag) => {
                depth += 1;
                each(XmlEvent::Start(XmlTag(tag)));
            }
            Event::End(_) => {
                depth = depth.saturating_sub(1);
                each(XmlEvent::End);
            }
            Event::Text(text) => each(XmlEvent::Text(&text.into_inner())),
            Event::CData(text) => each(XmlEvent::Text(&text.into_inner())),
            Event::GeneralRef(name) => {
                let reference = format!("&{};", &*name);
                each(XmlEvent::Text(escape::unescape(&reference).as_deref().unwrap_or(&reference)));
            }
            Event::Eof if depth > 0 => return Err("it is cut off".into()),
            Event::Eof => return Ok(()),
            _ => {}
        }
    }
}
